// Python 3.11: its grammar, and the errors that its compiler raises.

use std.indentation;
use "python/expressions.spec";

skip r"[ \t\x0c]+" | @0 r"#[^\r\n]*" | @0 r"\\\r?\n";

set brackets = ["(", ")", "[", "]", "{", "}"];
set extension = "py";
set size = 800;
set max_repeat = 20;
set spaced = true;
set no_space_before = [",", ":", ";", ")", "]", "}", "."];
set no_space_after = ["(", "[", "{", "."];

type Scope = Module | Class | Function | Coroutine | Lambda;

/// The kind of the innermost scope, under the key 0.
names context: Scope;
/// The names that have been given a value so far.
names bound: ();
/// The variables of the functions around here, wherever in them they are bound.
names variables: () hoisted;
/// The names that `global` or `nonlocal` has declared, with that word.
names foreign: text;
/// The names that this scope has read or assigned so far. An import does neither.
names mentioned: ();
names parameter_names: ();
/// Which of "yield" and "return", with a value, this function has so far.
names exits: ();
names captures: ();

start = builtins (@0 preamble (";" simple_statements?)? (newline statements)? | statements?) @line;

preamble = (docstring separator)? future_import (separator future_import)*;
docstring = plain_string+ | "(" docstring ")";
separator = ";" | ";"? newline;

future_import = "from" "__future__" "import" (feature ("," feature)* | @0 "(" feature ("," feature)* ","? ")");
feature = name:word (@0 "as" bound_name |) where { when name in FEATURES; };

const FEATURES = [
    "nested_scopes", "generators", "division", "absolute_import", "with_statement", "print_function",
    "unicode_literals", "barry_as_FLUFL", "generator_stop", "annotations",
];

builtins = where {
    declare context[0] = Module;
    declare bound[name] for name in ["len", "print", "range", "int", "list"];
};

enter[kind: Scope] = where { declare context[0] = kind; };

statements = statement (newline statement)*;

block = ":" (@9 indent statements dedent | simple_statements) where {
    // The compiler takes 20 nested loops, `try`s and `with`s, and a handler or an item counts too.
    prefer count(open_blocks(indentation)) <= 5;
};

statement = @5 simple_statements | @4 compound_statement;

@size(36) simple_statements = simple_statement (@30 "" | (";" simple_statement)+) (@30 "" | ";");

simple_statement =
      @12 (targets "=")+ (@9 expressions | yield_expression)
    | @2 single_target augmented (@9 expressions | yield_expression)
    | @1 t:single_target ":" expression ("=" (expressions | @0 yield_expression))? where {
        /// A function or a class does not annotate a name that it declares `global` or `nonlocal`.
        require declared_first: context[0] is Module or text(t) not in local(foreign);
        // CPython refuses `(a).b: int`.
        prefer not starts_with(t, "(");
    }
    | @8 call
    | @1 expressions
    | @3 yield_expression
    | @3 awaited
    | @4 "return" result? where {
        /// `return` stands in a function.
        require return_in_function: context[0] in [Function, Coroutine];
    }
    | @2 "break" where {
        /// `break` stands in a loop.
        require break_in_loop: inside(loop_body, definition);
    }
    | @2 "continue" where {
        /// `continue` stands in a loop.
        require continue_in_loop: inside(loop_body, definition);
    }
    | "pass"
    | "raise" (expression ("from" expression)?)?
    | "assert" expression ("," expression)?
    | "del" deleted_list
    | "import" imported_module ("," imported_module)*
    | "from" source "import" (imported ("," imported)* | "(" imported ("," imported)* ","? ")")
    | future_import where {
        /// Only a docstring and other such imports come before an import from `__future__`.
        require future_import_first: false;
    }
    | "from" source "import" "*" where {
        /// `import *` stands outside of functions and classes.
        require import_star_in_module: context[0] is Module;
    }
    | @0 declaration;

result = (@12 expressions | "(" yield_expression ")") returned;

returned = where {
    /// An `async def` that yields returns no value.
    require async_generator_returns_nothing: context[0] != Coroutine or "yield" not in local(exits);
    declare exits["return"];
};

augmented = @4 "+=" | "-=" | "*=" | "@=" | "/=" | "%=" | "&=" | "|=" | "^=" | "<<=" | ">>=" | "**=" | "//=";

source = @6 module:dotted where { when module != "__future__"; } | @space ("." | "...")+ (dotted | @space);
dotted = identifier (@3 "" | ("." identifier)+);
imported_module = bound_name (@0 ("." identifier)+ |) | dotted "as" bound_name;
imported = bound_name | identifier "as" bound_name;

declaration = "global" global_name ("," global_name)* | @3 "nonlocal" nonlocal_name ("," nonlocal_name)*;

global_name = name:identifier where {
    /// A name is declared before it is read or assigned, is no parameter, and is not both global and nonlocal.
    require declared_first: name not in local(parameter_names) and name not in local(mentioned)
        and declared_as(name, local(foreign), "global");
    prefer name in bound and (name not in variables or name in local(bound) or name in local(foreign));
    declare foreign[name] = "global";
};

nonlocal_name = name:identifier where {
    /// A function around this one binds the name.
    require nonlocal_has_binding: name in variables;
    require declared_first: name not in local(parameter_names) and name not in local(mentioned)
        and declared_as(name, local(foreign), "nonlocal");
    prefer name in bound;
    declare foreign[name] = "nonlocal";
}
    // A class gives this variable to the functions in it.
    | @0 name:word where { when name == "__class__" and inside(class_scope) and context[0] != Class; };

fn declared_as(name: text, declared: names(text), word: text) -> bool = name not in declared or declared[name] == word;

// Targets

binding = name:bound_name where { declare mentioned[text(name)]; };

bound_name = name:identifier where {
    /// `__debug__` cannot be assigned.
    require debug_not_bound: name != "__debug__";
    declare bound[name];
    declare variables[name] if context[0] in [Function, Coroutine, Lambda] and name not in local(foreign);
};

single_target = @8 binding | primary "." attribute | primary subscript | @0 "(" single_target ")";
attribute = name:identifier where { require debug_not_bound: name != "__debug__"; };
target = @12 single_target | "(" (targets | @0) ")" | "[" (target_list | starred_target | target | @0) "]";
starred_target = "*" @glue target;
deleted = @6 single_target | @0 primary "." identifier | "(" (deleted_list | @0) ")" | "[" (deleted_list | @0) "]";
deleted_list = deleted ("," deleted)* ","?;

@size(8) targets = @6 target | target_list;

target_list = t:(@4 target | starred_target) ("," | ("," t:(@4 target | starred_target))+ (@9 "" | ",")) where {
    /// At most one of a list of targets has a star.
    require one_starred_target: count([item for item in t if starts_with(item, "*")]) <= 1;
};

// Compound statements

compound_statement =
      @4 "if" condition block (@4 "" | (newline "elif" condition block)+) otherwise?
    | @1 "while" condition loop_body (@4 "" | otherwise)
    | @3 (@3 "" | asynchronous) "for" targets "in" expressions loop_body (@4 "" | otherwise)
    | @2 (@3 "" | asynchronous) "with" (@9 with_items | "(" with_items ","? ")") block
    | @2 try_statement
    | @1 match_statement
    | @10 decorators definition;

@size(16) condition = named_expression;
otherwise = newline "else" block;
loop_body = block;
@size(20) with_items = with_item more:("," with_item)* where { prefer count(more) <= 2; };
with_item = expression ("as" target)?;
@size(12) decorators = @8 "" | ("@" @glue named_expression newline)+;

asynchronous = "async" where {
    /// `async for` and `async with` stand in an `async def`.
    require async_in_coroutine: context[0] is Coroutine;
};

try_statement = "try" block (
    handlers:handler+ (@3 "" | otherwise) (@3 "" | finally)
    | @0 (newline "except" "*" expression ("as" binding)? block)+ otherwise? finally?
    | finally
) where {
    /// An `except` without an expression is the last.
    require bare_except_last: forall pair in pairs(handlers): not pair[0].is_bare;
};

handler = newline "except" (@3 caught:condition_only ("as" binding)? |) block where { let is_bare = not present(caught); };
@size(8) condition_only = expression;
finally = newline "finally" block;

definition = @6 "def" binding function_scope[Function]
    | @2 "async" "def" binding function_scope[Coroutine]
    | @2 "class" binding (@glue arguments)? class_scope;

function_scope[kind: Scope] = @glue "(" parameters[true]? ")" (@6 "" | "->" condition_only) enter[kind] function_body where {
    scope context, bound, variables, foreign, parameter_names;
};

class_scope = enter[Class] block where { scope context, bound, variables, foreign, parameter_names, mentioned; };

// Declarations are generated where they usually stand: first.
function_body = @2 block where { scope mentioned, exits; } | ":" indent declarations newline statements dedent where {
    scope mentioned, exits;
    prefer count(open_blocks(indentation)) <= 5;
};

@size(14) declarations = declaration (@4 "" | newline declaration);

@size(14) parameters[annotated: bool] = p:parameter[annotated] ("," p:parameter[annotated])* (@9 "" | ",") where {
    let marks = join([item.mark for item in p]);
    /// A parameter without a default does not follow one with a default, before any `*`.
    require default_order: not matches(marks, r"[p/]*d[d/]*p.*");
    /// There is at most one `*`.
    require one_star_parameter: not matches(marks, r".*[*v].*[*v].*");
    /// A bare `*` has a named parameter after it.
    require bare_star_followed: not matches(marks, r".*\*k?");
    /// Nothing follows the `**` parameter.
    require keywords_parameter_last: not matches(marks, r".*k.+");
    /// A `/` stands once, after a parameter and before any `*`.
    require slash_position: not matches(marks, r"/.*|.*[/*v].*/.*");
};

parameter[annotated: bool] =
      @12 parameter_name annotation[annotated] where { let mark = "p"; }
    | @4 parameter_name annotation[annotated] "=" expression where { let mark = "d"; }
    | "*" @glue parameter_name annotation[annotated] where { let mark = "v"; }
    | "**" @glue parameter_name annotation[annotated] where { let mark = "k"; }
    | "*" where { let mark = "*"; }
    | "/" where { let mark = "/"; };

annotation[allowed: bool] = @6 "" | ":" (expression | @0 "*" arithmetic) where { when allowed; };

parameter_name = name:identifier where {
    /// No two parameters have one name.
    require parameter_unique: name not in local(parameter_names);
    require debug_not_bound: name != "__debug__";
    declare parameter_names[name];
    declare bound[name];
    declare variables[name];
};

// Patterns

match_statement = "match" (condition | @0 expression_list) ":" indent c:case (newline c:case)* dedent where {
    /// A case that matches everything is the last.
    require irrefutable_case_last: forall pair in pairs(c): not pair[0].is_irrefutable;
};

case = "case" p:case_pattern guard:("if" condition)? block where {
    let is_irrefutable = p.is_irrefutable and not present(guard);
};

@size(12) case_pattern = p:pattern where { scope captures; let is_irrefutable = p.is_irrefutable; }
    | @0 pattern_item "," pattern_items? where { scope captures; let is_irrefutable = false; };

pattern = @9 p:closed_pattern ("as" capture | @6) where { let is_irrefutable = p.is_irrefutable; }
    | (literal_pattern ("|" literal_pattern)+ | @0 alternative ("|" alternative)+) ("as" capture)? where { let is_irrefutable = false; };

alternative = closed_pattern where { scope captures; };

closed_pattern = @2 (@5 capture | wildcard) where { let is_irrefutable = true; }
    | @0 "(" p:pattern ")" where { let is_irrefutable = p.is_irrefutable; }
    | @8 (
        @3 literal_pattern
        | "[" pattern_items? "]"
        | "(" (pattern_item "," pattern_items?)? ")"
        | pattern_head (@0 ("." identifier)+ |) @glue "(" (pattern_items | @0 (pattern ",")* named_patterns |) ")"
        | @0 pattern_head ("." identifier)+
        | @0 "{" (entry_pattern ("," entry_pattern)* ","?)? "}"
    ) where { let is_irrefutable = false; };

pattern_items = pattern_item ("," pattern_item)* (@9 "" | ",");
pattern_item = pattern | @0 "*" (capture | wildcard);
named_patterns = identifier "=" pattern ("," identifier "=" pattern)* ","?;
entry_pattern = (literal_pattern | identifier ("." identifier)+) ":" pattern | "**" capture;
literal_pattern = @3 ("-" @glue)? number (@0 ("+" | "-") number |) | @2 plain_string | @0 strings | "None" | "True" | "False";

// The wildcard binds nothing, and cannot start a class or a dotted name.
wildcard = name:word where { when name == "_"; };
pattern_head = use_of_name where { when text(self) != "_"; };

capture = name:binding where {
    when name != "_";
    /// A pattern binds a name once.
    require capture_unique: name not in local(captures);
    declare captures[name];
};

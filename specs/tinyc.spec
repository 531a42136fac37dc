// A small subset of C17: functions, block scopes, loops, and `int` and pointer types.

set extension = "c";
set size = 1200;
// clang allows 256 levels of brackets.
set max_repeat = 60;
set spaced = true;
set no_space_before = [";", ",", ")", "]", "["];
set no_space_after = ["(", "["];
set advice = [r"#\s*(include|define)", "tinyc.spec has no preprocessor; c.spec covers all of C"];

skip r"[ \t\r\n]+" | r"//[^\n]*" | r"/\*([^*]|\*+[^*/])*\*+/";

token identifier = @0 r"[A-Za-z_][A-Za-z0-9_]*"
    | @2 r"[a-z]"
    | @3 r"(count|total|item|next|left|right|value|step|limit|acc|pos|len|key|tmp|node|depth)[0-9]?"
    | r"(get|set|find|scan|add)_[a-z]{1,3}";
token nonzero = @0 r"[1-9][0-9]*" | @3 r"[1-9]" | r"[1-9][0-9]{1,3}";

// `Zero` is the type of the literal 0, which is both an `int` and a null pointer.
type Ty = Void | Int | Zero | Ptr(to: Ty) | Function(result: Ty, parameters: [Ty]);
// Every expression has a type `ty` and a `form`. An `Object` is an lvalue.
type Form = Object | Value | Literal;

names symbols: Ty;

fn is_integer(t: Ty) -> bool = t is Int or t is Zero;
fn is_scalar(t: Ty) -> bool = t is Int or t is Zero or t is Ptr;
/// Whether a value of type `from` can be assigned to an object of type `to`.
fn fits(to: Ty, from: Ty) -> bool = if from is Zero then is_scalar(to) else is_scalar(to) and to == from;

// Declarations

start = (@2 function | global)+;

object_type = @7 "int" where { let ty = Int; }
    | @3 t:object_type "*" @glue where { let ty = Ptr(t.ty); };
result_type = @5 object_type | "void" where { let ty = Void; };

global = t:object_type name:identifier (@1 "=" value:literal | @0 "") ";" @line where {
    /// A name is defined only once in a scope.
    require no_redefinition: name not in local(symbols);
    /// An initializer has the type of its variable.
    require initializer_type: fits(t.ty, value.ty);
    declare symbols[name] = t.ty;
};

// The parameters and the outermost block of the body share one scope.
function = t:result_type name:identifier @glue "(" list:parameters ")" "{" @indent body @dedent @line "}" @line where {
    scope symbols;
    let result = t.ty;
    /// A name is defined only once in a scope.
    require no_redefinition: name not in local(symbols);
    prefer name != "main";
    declare symbols[name] = Function(t.ty, list.types) after list;
};

parameters = "void" where { let types: [Ty] = []; }
    | @5 items:parameter ("," items:parameter)* where { let types = [p.ty for p in items]; };

parameter = t:object_type name:identifier where {
    let ty = t.ty;
    /// The parameters of a function have different names.
    require distinct_parameters: name not in local(symbols);
    declare symbols[name] = t.ty;
};

variable = t:object_type name:identifier (@5 "=" value:expression | "") ";" where {
    /// A name is defined only once in a scope.
    require no_redefinition: name not in local(symbols);
    /// An initializer has the type of its variable.
    require initializer_type: fits(t.ty, value.ty);
    declare symbols[name] = t.ty after name;
};

// Statements

// A generated function ends in a `return`.
@size(350) body = (@line item)* @line return | @0 (item* (variable | plain_statement))?;

@size(90) block = "{" @indent (@0 "" | (@line item)+) @dedent @line "}" where { scope symbols; };
item = @12 variable | @28 plain_statement | @1 return;

plain_statement = @8 effect ";" | @3 branch | @3 loop | @2 jump | block | @0 ";";

// An expression statement. Those that are generated do something.
effect = @5 assignment | @3 call | increment | @0 expression;

branch = "if" "(" condition ")" controlled ("else" controlled)?;

loop = "while" "(" condition ")" controlled
    | "do" controlled "while" "(" condition ")" ";"
    | @2 "for" "(" (@4 variable | effect? ";") (@5 condition | "") ";" (@5 effect | "") ")" controlled
        where { scope symbols; };

controlled = block | @0 effect ";" | @0 branch | @0 loop | @0 jump | @0 return | @0 ";";

condition = e:expression where {
    /// A condition is an integer or a pointer.
    require scalar_condition: is_scalar(e.ty);
};

jump = "break" ";" where {
    /// `break` stands inside a loop.
    require break_in_loop: inside(loop);
}
    | "continue" ";" where {
        /// `continue` stands inside a loop.
        require continue_in_loop: inside(loop);
    };

return = @4 "return" e:expression ";" where {
    /// A returned value has the function's result type.
    require return_type: fits(enclosing(function).result, e.ty);
}
    | "return" ";" where {
        /// Only a `void` function returns without a value.
        require return_has_value: enclosing(function).result is Void;
    };

// Expressions
//
// No generated operator has a literal as its first operand. C reads a constant such as `1 - 1` as
// a null pointer, and this spec does not compute values.

expression = disjunction | @1 assignment;

assignment = @4 l:unary "=" r:expression where {
    /// Only an lvalue can be assigned to.
    require assign_to_lvalue: l.form is Object;
    /// An assigned value has the type of its target.
    require assignment_type: l.form is Object implies fits(l.ty, r.ty);
    let ty = l.ty;
    let form = Value;
}
    | l:unary ("+=" | "-=") r:expression where {
        /// Only an lvalue can be assigned to.
        require assign_to_lvalue: l.form is Object;
        /// `+=` and `-=` take an integer on the right.
        require integer_step: is_integer(r.ty);
        let ty = l.ty;
        let form = Value;
    };

disjunction = conjunction
    | l:disjunction "||" r:conjunction where {
        /// The operands of `!`, `&&` and `||` are integers or pointers.
        require scalar_operands: is_scalar(l.ty) and is_scalar(r.ty);
        prefer not l.form is Literal;
        let ty = Int;
        let form = Value;
    };

conjunction = equality
    | l:conjunction "&&" r:equality where {
        /// The operands of `!`, `&&` and `||` are integers or pointers.
        require scalar_operands: is_scalar(l.ty) and is_scalar(r.ty);
        prefer not l.form is Literal;
        let ty = Int;
        let form = Value;
    };

equality = relation
    | @2 l:equality ("==" | "!=") r:relation where {
        /// `==` and `!=` compare two integers, two pointers of one type, or a pointer and 0.
        require comparable_operands: fits(l.ty, r.ty) or fits(r.ty, l.ty);
        prefer not l.form is Literal;
        let ty = Int;
        let form = Value;
    };

relation = sum | @2 ordering;

ordering = l:comparand ("<" | "<=" | ">" | ">=") r:sum where {
    /// `<`, `<=`, `>` and `>=` compare two integers, or two pointers of one type.
    require ordered_operands: is_integer(l.ty) and is_integer(r.ty) or l.ty is Ptr and l.ty == r.ty;
    prefer not l.form is Literal;
    let ty = Int;
    let form = Value;
};

// `a < b < c` is valid, but current clang makes its warning an error.
comparand = sum | @0 ordering;

sum = product
    | @3 l:sum "+" r:product where {
        /// `+` adds an integer to an integer or to a pointer.
        require addition_operands: is_scalar(l.ty) and is_integer(r.ty) or is_integer(l.ty) and r.ty is Ptr;
        prefer not l.form is Literal;
        let ty = if l.ty is Ptr then l.ty else if r.ty is Ptr then r.ty else Int;
        let form = Value;
    }
    | @2 l:sum "-" r:product where {
        /// `-` takes an integer from an integer or a pointer, or a pointer from one of its own type.
        require subtraction_operands: is_scalar(l.ty) and is_integer(r.ty) or l.ty is Ptr and l.ty == r.ty;
        prefer not l.form is Literal;
        let ty = if l.ty is Ptr and is_integer(r.ty) then l.ty else Int;
        let form = Value;
    };

product = unary
    | @3 l:product (@2 "*" | "/" | "%") r:unary where {
        /// The operands of `*`, `/`, `%` and unary `-` are integers.
        require integer_operands: is_integer(l.ty) and is_integer(r.ty);
        prefer not l.form is Literal and not r.ty is Zero;
        let ty = Int;
        let form = Value;
    };

unary = postfix
    | @3 "*" @glue e:unary where {
        /// Only a pointer can be dereferenced.
        require dereference_pointer: e.ty is Ptr;
        let ty = e.ty.to;
        let form = Object;
    }
    | @3 "&" @glue e:unary where {
        /// Only an lvalue has an address.
        require address_of_lvalue: e.form is Object;
        let ty = Ptr(e.ty);
        let form = Value;
    }
    | "-" @glue e:unary where {
        /// The operands of `*`, `/`, `%` and unary `-` are integers.
        require integer_operands: is_integer(e.ty);
        prefer not e.form is Literal;
        let ty = Int;
        let form = Value;
    }
    | "!" @glue e:unary where {
        /// The operands of `!`, `&&` and `||` are integers or pointers.
        require scalar_operands: is_scalar(e.ty);
        prefer not e.form is Literal;
        let ty = Int;
        let form = Value;
    }
    | ("++" | "--") @glue e:unary where {
        /// Only an lvalue can be incremented or decremented.
        require increment_lvalue: e.form is Object;
        let ty = e.ty;
        let form = Value;
    };

postfix = primary | @4 call | @1 increment
    | @2 l:postfix "[" r:expression "]" where {
        /// A subscript has a pointer and an integer.
        require subscript_operands: l.ty is Ptr and is_integer(r.ty) or is_integer(l.ty) and r.ty is Ptr;
        prefer not (is_integer(l.ty) and r.ty is Ptr);
        let ty = if l.ty is Ptr then l.ty.to else r.ty.to;
        let form = Object;
    };

increment = e:postfix @glue ("++" | "--") where {
    /// Only an lvalue can be incremented or decremented.
    require increment_lvalue: e.form is Object;
    let ty = e.ty;
    let form = Value;
};

call = name:identifier @glue "(" arguments[symbols[name].parameters] ")" where {
    /// A name is declared before its use, in this scope or an enclosing one.
    require declared_before_use: name in symbols;
    let callee = symbols[name];
    /// Only a function can be called.
    require call_a_function: callee is Function;
    let ty = callee.result;
    let form = Value;
};

arguments[types: [Ty]] =
      "" where {
        /// A call has one argument for each parameter.
        require argument_count: count(types) == 0;
    }
    | arguments_from[types, 0] where {
        /// A call has one argument for each parameter.
        require argument_count: count(types) > 0;
    };

arguments_from[types: [Ty], i: int] =
      argument[types, i] "," arguments_from[types, i + 1] where {
        /// A call has one argument for each parameter.
        require argument_count: i + 1 != count(types);
    }
    | @2 argument[types, i] where {
        /// A call has one argument for each parameter.
        require argument_count: i + 1 >= count(types);
    };

argument[types: [Ty], i: int] = e:expression where {
    /// An argument has the type of its parameter.
    require argument_type: i >= count(types) or fits(types[i], e.ty);
};

primary = @26 name:identifier where {
    /// A name is declared before its use, in this scope or an enclosing one.
    require declared_before_use: name in symbols;
    let ty = symbols[name];
    let form = Object;
    // There are no function pointers.
    prefer not ty is Function;
}
    | @10 literal
    | @2 "(" expression ")";

literal = @4 nonzero where { let ty = Int; let form = Literal; }
    | "0" where { let ty = Zero; let form = Literal; };

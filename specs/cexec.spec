// C17 programs that end, and print a hash which this spec computes. See docs/cexec.md.
//
// Each `require` is a rule whose breach is undefined behaviour, and it applies only where the code
// runs. A `when` keeps a program within the part of C that is described here.

use std.numbers;
use "cexec/values.spec";
use "cexec/objects.spec";
use "cexec/expressions.spec";
use "cexec/statements.spec";

skip r"[ \n]+";

set extension = "c";
set size = 4000;
set max_repeat = 20;
set swarm = 55;
set spaced = true;
set no_space_before = [";", ",", ")", "]", "[", ".", "++"];
set no_space_after = ["(", "[", "."];
set expected = digits(start.hash) ++ "\n";

/// The functions, in the order in which they stand and are called.
names functions: Function;
/// The objects whose last values go into the hash.
names globals: text;

type Function = Function(name: text, arguments: [text]);

start = prelude globals_first function+ m:main where { let hash = m.hash; };

prelude = "int printf(const char *, ...);" @line "static unsigned hash;" @line
    "static void mix(unsigned long long v) { hash = hash * 31u + (unsigned)(v % 4294967291u); }" where {
        declare progress["hash"] = 0;
        declare progress["called"] = 0;
        declare progress["hashed"] = 0;
        declare memory[NOWHERE] = [0];
    };

fn mixed(hash: int, value: int) -> int = (31 * hash + convert(value, ULONG) % 4294967291) % (1 << 32);

// Globals have external linkage, so an optimiser cannot assume their first values.
@size(560) globals_first = global_scalar{4} (global_scalar | global_array | global_struct){3,7} (@line pointer[ONCE]){0,2};

global_scalar = @line s:scalar[ONCE, true] where { declare globals[count(globals)] = s.name; };
global_array = @line a:array where { declare globals[count(globals)] = a.name; };
global_struct = @line s:structure where { declare globals[count(globals)] = s.name; };

// A parameter has the name of the global that `main` passes for it.
@size(1800) function = @line head:function_head body:function_body where {
    declare functions[count(functions)] = Function(head.name, body.parameters);
    declare progress["hash"] = mixed(progress["hash"], convert(body.result, head.ty));
};

function_head = ("static" |) t:type_name name:function_id where {
    when name not in defined;
    let ty = t.ty;
    declare defined[name];
};

function_body = @glue "(" (@4 p:parameter ("," p:parameter){0,2} | "void") ")" "{" @indent
    (@line item[ONCE])+ @line "return" e:full[ONCE] ";" @dedent @line "}" where {
        scope scalars, arrays, structs, pointers, alive;
        let parameters = [x.id for x in p];
        let result = e.values[0];
    };

parameter = t:type_name name:scalar_id where {
    when name in scalars and name not in local(scalars);
    let id = text(name);
    declare scalars[name] = Object(here(), t.spelling, t.ty, []);
    declare memory[here()] = converted(memory[scalars[name].address], t.ty);
    declare alive[here()];
};

main = @line "int main(void)" "{" @indent (@line call){count(functions)} (@line hashed){count(globals)}
    @line p:printed @line "return" zero ";" @dedent @line "}" @line where { let hash = p.hash; };

call = "mix" @glue "(" name:function_id @glue "(" arguments[functions[progress["called"]].arguments] ")" ")" ";" where {
    when name == functions[progress["called"]].name;
    declare progress["called"] = progress["called"] + 1;
};

arguments[wanted: [text]] =
      where { when count(wanted) == 0; }
    | name:scalar_id where { when count(wanted) == 1 and name == wanted[0]; }
    | name:scalar_id "," arguments[wanted[1:]] where { when count(wanted) > 1 and name == wanted[0]; };

hashed = h:observed[globals[progress["hashed"]]] where {
    declare progress["hash"] = fold(hash = progress["hash"], v in memory[h.address]: mixed(hash, v));
    declare progress["hashed"] = progress["hashed"] + 1;
};

observed[next: text] =
      "mix" @glue "(" name:scalar_id ")" ";" where {
        when next in scalars and name == next;
        let address = scalars[next].address;
    }
    | "for(int i = 0; i <" n:decimal @glue ";i++)" "mix" @glue "(" name:array_id "[" i:counter_id "]" ")" ";" where {
        when next in arrays and count(arrays[next].shape) == 1;
        when name == next and int(n) == arrays[next].shape[0] and i == "i";
        let address = arrays[next].address;
    }
    | "for(int i = 0; i <" n:decimal @glue ";i++)" "for(int j = 0; j <" m:decimal @glue ";j++)"
        "mix" @glue "(" name:array_id "[" i:counter_id "]" "[" j:counter_id "]" ")" ";" where {
        when next in arrays and count(arrays[next].shape) == 2;
        when name == next and int(n) == arrays[next].shape[0] and int(m) == arrays[next].shape[1] and i == "i" and j == "j";
        let address = arrays[next].address;
    }
    | observed_members[next, 0] where {
        when next in structs;
        let address = structs[next].address;
    };

observed_members[next: text, index: int] =
      where { when index == count(structs[next].types); }
    | "mix" @glue "(" name:struct_id "." m:member_id ")" ";" observed_members[next, index + 1] where {
        when index < count(structs[next].types) and name == next and m == member_name(index);
    };

printed = "printf(\"%u\\n\", hash);" where { let hash = progress["hash"]; };

// C17 for x86-64, as `clang -std=c17 -pedantic-errors` reads it. See docs/c.md.
//
// A `require` is a rule of the language. A weight or a `prefer` only keeps generated programs
// readable, and away from the corners where compilers differ.

use "c/tokens.spec";
use "c/types.spec";
use "c/conversions.spec";
use "c/scopes.spec";
use "c/literals.spec";
use "c/primaries.spec";
use "c/operators.spec";
use "c/specifiers.spec";
use "c/records.spec";
use "c/declarators.spec";
use "c/declarations.spec";
use "c/initializers.spec";
use "c/statements.spec";
use "c/headers.spec";

skip r"[ \t\r\n\x0b\x0c]+" | r"\\\r?\n" | b"\xef\xbb\xbf"
    | rb"//([^\n\\]|\\+[^\n\r\\]|\\+\r?\n)*\\*"
    | rb"/\*([^*]|\*+[^*/])*\*+/"
    // Line markers and pragmas.
    | rb"#[ \t]*([0-9]|line[ \t]|pragma)[^\n]*" | r#"_Pragma\s*\(\s*"([^"\\\n]|\\.)*"\s*\)"#
    // What a preprocessor leaves of the system's headers.
    | r"__attribute(__)?\s*\(\(([^()]|\(([^()]|\(([^()]|\([^()]*\))*\))*\))*\)\)"
    | r"__asm(__)?\s*((__)?volatile(__)?\s*)?\(([^()]|\(([^()]|\(([^()]|\([^()]*\))*\))*\))*\)"
    | "__extension__";

set extension = "c";
set size = 3000;
set max_repeat = 60;
set spaced = true;
set no_space_before = [";", ",", ")", "]", "[", "->"];
set no_space_after = ["(", "[", ".", "->"];
set advice = [
    r#"#[ \t]*(define|undef|if|elif|else|endif|error|include[ \t]*")"#,
    "macros, conditionals and local headers need a preprocessor: add --preprocess 'cc -E -P {}'"
];
set advice = [
    r"#[ \t]*include[ \t]*<(dirent|dlfcn|fcntl|getopt|netdb|poll|pthread|pwd|regex|strings|termios|unistd|[a-z]+/[a-z_/]+)\.h>",
    "this header is not built in: add --preprocess 'cc -E -P {}'"
];

start = opening external* last_external where {
    let objects = if present(self) then values(linked) else [];
    /// A tentative definition has a complete type by the end of the file.
    require object_type_complete: forall o in objects:
        o.state is Tentative implies o.ty is Array or o.ty is Func or is_complete(o.ty, records);
};

// A generated program begins with some types and objects for its functions to use.
@size(230) opening = (@4 record_definition_line | @1) (opaque_line |) (declaration[File] @line){2,4} | @0;
opaque_line = "extern" t:local_tag declared[t.ty, ["extern"], 0, File] ";" @line;
record_definition_line = r:record_definition ";" @line where { when not r.anonymous; };

external = @10 function_definition[Definition] @line
    | @10 declaration[File] @line
    | @1 opaque_line function_definition[Definition] @line
    | @0 include;

// Any file ends in something; a generated one ends in `main`.
last_external = function_definition[Main] @line | @0 declaration[File] | @0 include;

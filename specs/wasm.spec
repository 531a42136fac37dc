// WebAssembly 2.0 modules without vector instructions: the binary format (chapter 5) and validation (chapter 3).

use std.binary;
use std.text;
use std.varints;
use "wasm/instructions.spec";

set extension = "wasm";
set size = 800;
set max_repeat = 20;

// A value type is a letter: `i` and `I` for i32 and i64, `f` and `F` for f32 and f64, `r` for funcref
// and `x` for externref. So a list of types is a text.
type Signature = Signature(takes: text, gives: text);
type Global = Global(ty: text, mutable: bool, imported: bool);

// The context: each index space, by index.
names types: Signature;
names functions: Signature;
names tables: text;
names memories: ();
names globals: Global;
names elements: text;
/// The functions that the module defines, and those of them that have a body so far.
names defined: Signature;
names bodies: ();
names exports: ();
/// The functions that are named outside of function bodies.
names referenced: ();
/// What the data count section says, under the key 0.
names data_count: int;

start = b"\x00asm\x01\x00\x00\x00" customs
    (@19 type_section customs |) (import_section customs |) (@19 function_section customs |)
    (@2 table_section customs |) (@3 memory_section customs |) (@3 global_section customs |)
    (export_section customs |) (start_section customs | @3) (element_section customs |)
    (data_count_section customs |) code_part data_part;

code_part = @9 code_section customs | "" where {
    /// Each function of the function section has a body.
    require code_present: count(defined) == 0;
};

data_part = data_section customs | "" where {
    /// The data count section gives the number of data segments.
    require data_count_matches: 0 in data_count implies data_count[0] == 0;
};

customs = @30 "" | custom_section (@4 "" | custom_section+);

custom_section = b"\x00" size:uleb32 body:(name byte*) where { require section_size: size.value == len(body); };

name = size:uleb32 content:(r"[a-z_]" | @0 byte)* where {
    require vector_length: size.value == count(content);
    /// A name is UTF-8.
    require name_is_utf8: is_utf8(content);
    let id = text(content);
};

// A flag or an opcode that the standard reads as a number may be padded to five bytes, like any other.
padding = rb"\x80{0,3}\x00";

// Types

value_type = t:number_type where { let ty = t.ty; } | @1 t:reference_type where { let ty = t.ty; };
number_type = @6 b"\x7f" where { let ty = "i"; } | @3 b"\x7e" where { let ty = "I"; }
    | @2 b"\x7d" where { let ty = "f"; } | @2 b"\x7c" where { let ty = "F"; };
reference_type = @3 b"\x70" where { let ty = "r"; } | b"\x6f" where { let ty = "x"; };

result_type = n:uleb32 items:value_type* where {
    require vector_length: n.value == count(items);
    let list = join([item.ty for item in items]);
};

limits = b"\x00" least:uleb32 where { let low = least.value; let high = least.value; }
    | b"\x01" least:uleb32 most:uleb32 where {
        /// The minimum of a table or a memory is not above its maximum.
        require limits_ordered: least.value <= most.value;
        let low = least.value;
        let high = most.value;
    };

table_type = t:reference_type size:limits where {
    // Engines have a limit of their own, of ten million.
    prefer size.low <= 100000;
    declare tables[count(tables)] = t.ty;
};

memory_type = size:limits where {
    /// A memory has at most 65,536 pages.
    require memory_size: max(size.low, size.high) <= 65536;
    /// A module has at most one memory.
    require one_memory: count(memories) == 0;
    declare memories[count(memories)];
};

global_type = t:value_type m:rb"[\x00\x01]" where { let ty = t.ty; let mutable = be(m) == 1; };

// Indices

type_index = i:uleb32 where {
    /// A type index names a type.
    require type_exists: i.value < count(types);
    let signature = types[i.value];
};

function_index = i:uleb32 where {
    /// A function index names a function.
    require function_exists: i.value < count(functions);
    let value = i.value;
    let signature = functions[i.value];
};

table_index = i:uleb32 where {
    /// A table index names a table.
    require table_exists: i.value < count(tables);
    let ty = tables[i.value];
};

memory_index = i:uleb32 where {
    /// A memory is used only if there is one.
    require memory_exists: i.value < count(memories);
};

global_index = i:uleb32 where {
    /// A global index names a global.
    require global_exists: i.value < count(globals);
    let global = globals[i.value];
};

function_reference = f:function_index where { declare referenced[f.value]; };

// Sections

type_section = b"\x01" size:uleb32 body:type_vector where {
    /// A section's size counts the bytes of its content.
    require section_size: size.value == len(body);
};
import_section = b"\x02" size:uleb32 body:import_vector where { require section_size: size.value == len(body); };
function_section = b"\x03" size:uleb32 body:function_vector where { require section_size: size.value == len(body); };
table_section = b"\x04" size:uleb32 body:table_vector where { require section_size: size.value == len(body); };
memory_section = b"\x05" size:uleb32 body:memory_vector where { require section_size: size.value == len(body); };
global_section = b"\x06" size:uleb32 body:global_vector where { require section_size: size.value == len(body); };
export_section = b"\x07" size:uleb32 body:export_vector where { require section_size: size.value == len(body); };
element_section = b"\x09" size:uleb32 body:element_vector where { require section_size: size.value == len(body); };
code_section = b"\x0a" size:uleb32 body:code_vector where { require section_size: size.value == len(body); };

start_section = b"\x08" size:uleb32 f:function_index where {
    require section_size: size.value == len(f);
    /// The start function takes and gives nothing.
    require start_signature: f.signature == Signature("", "");
};

data_count_section = b"\x0c" size:uleb32 n:uleb32 where {
    require section_size: size.value == len(n);
    prefer n.value <= 3;
    declare data_count[0] = n.value;
};

data_section = b"\x0b" size:uleb32 body:data_vector where {
    require section_size: size.value == len(body);

};

type_vector = n:uleb32 items:function_type* where { require vector_length: n.value == count(items); prefer count(items) >= 1; };
import_vector = n:uleb32 items:import* where { require vector_length: n.value == count(items); };
function_vector = n:uleb32 items:function* where { require vector_length: n.value == count(items); prefer count(items) >= 1; };
table_vector = n:uleb32 items:table_type* where { require vector_length: n.value == count(items); };
memory_vector = n:uleb32 items:memory_type* where { require vector_length: n.value == count(items); };
global_vector = n:uleb32 items:global* where { require vector_length: n.value == count(items); };
export_vector = n:uleb32 items:export* where { require vector_length: n.value == count(items); };
element_vector = n:uleb32 items:element* where { require vector_length: n.value == count(items); };
data_vector = n:uleb32 items:segment* where { require vector_length: n.value == count(items);
    require data_count_matches: 0 in data_count implies count(items) == data_count[0];
};

code_vector = n:uleb32 code{count(defined)} where {
    /// The code section has as many entries as the function section.
    require code_count: n.value == count(defined);
};

function_type = b"\x60" takes:result_type gives:result_type where {
    declare types[count(types)] = Signature(takes.list, gives.list);
};

import = name name (b"\x00" imported_function | b"\x01" table_type | b"\x02" memory_type | b"\x03" imported_global);
imported_function = t:type_index where { declare functions[count(functions)] = t.signature; };
imported_global = t:global_type where { declare globals[count(globals)] = Global(t.ty, t.mutable, true); };

function = t:type_index where {
    declare functions[count(functions)] = t.signature;
    declare defined[count(defined)] = t.signature;
};

global = t:global_type constant[t.ty] where { declare globals[count(globals)] = Global(t.ty, t.mutable, false); };

constant[wanted: text] = c:constant_instruction b"\x0b" where {
    /// A constant expression has the type of what it initialises.
    require constant_type: c.gives == wanted;
};

constant_instruction = @8 literal
    | b"\xd2" function_reference where { let gives = "r"; }
    | b"\x23" g:global_index where {
        /// A constant expression reads only a global that is imported and immutable.
        require constant_global: g.global.imported and not g.global.mutable;
        let gives = g.global.ty;
    };

export = n:name (@3 b"\x00" function_reference | b"\x01" table_index | b"\x02" memory_index | b"\x03" global_index) where {
    /// No two exports have one name.
    require export_name_unique: n.id not in exports;
    declare exports[n.id];
};

element = e:element_content where { declare elements[count(elements)] = e.ty; };

element_content =
      (b"\x00" | @0 b"\x80" padding) into_table[0, "r"] function_references where { let ty = "r"; }
    | (rb"[\x01\x03]" | @0 rb"[\x81\x83]" padding) b"\x00" function_references where { let ty = "r"; }
    | (b"\x02" | @0 b"\x82" padding) t:uleb32 into_table[t.value, "r"] b"\x00" function_references where { let ty = "r"; }
    | (b"\x04" | @0 b"\x84" padding) into_table[0, "r"] constants["r"] where { let ty = "r"; }
    | (rb"[\x05\x07]" | @0 rb"[\x85\x87]" padding) t:reference_type constants[t.ty] where { let ty = t.ty; }
    | (b"\x06" | @0 b"\x86" padding) table:table_index constant["i"] t:reference_type constants[t.ty] where {
        require element_type: t.ty == table.ty;
        let ty = t.ty;
    };

into_table[index: int, ty: text] = constant["i"] where {
    require table_exists: index < count(tables);
    let held = tables[index];
    /// Elements have the type of their table.
    require element_type: held == ty;
};

function_references = n:uleb32 items:function_reference* where { require vector_length: n.value == count(items); };
constants[ty: text] = n:uleb32 items:constant[ty]* where { require vector_length: n.value == count(items); };

segment = (
    (b"\x00" | @0 b"\x80" padding) memory constant["i"]
    | (b"\x01" | @0 b"\x81" padding)
    | (b"\x02" | @0 b"\x82" padding) memory_index constant["i"]
) n:uleb32 content:byte* where {
    require vector_length: n.value == count(content);
};

memory = where { require memory_exists: count(memories) > 0; };

@size(150) code = size:uleb32 body:function_body[defined[count(bodies)]] where {
    /// The size of a function's code counts its bytes.
    require body_size: size.value == len(body);
    declare bodies[count(bodies)];
};

function_body[signature: Signature] = l:local_vector block["", signature.gives, Frame(signature.takes ++ l.list, signature.gives, [signature.gives])] b"\x0b";

local_vector = n:uleb32 items:locals* where {
    require vector_length: n.value == count(items);
    let list = join([item.list for item in items]);
};

locals = n:uleb32 t:value_type where {
    // The standard allows 2^32 in all. Engines stop at 50,000.
    when n.value <= 50000;
    prefer n.value <= 4;
    let list = join([t.ty for i in range(n.value)]);
};

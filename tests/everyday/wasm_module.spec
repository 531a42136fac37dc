// A small WebAssembly module: type, function, export and code sections. Every number fits one LEB128 byte.
small = rb"[\x00-\x7f]";

start = b"\x00asm\x01\x00\x00\x00" t:type_section f:function_section e:export_section? c:code_section where {
    require type_index: forall i in f.items: be(i) < count(t.items);
    require function_index: forall x in self..export: be(x.index) < count(f.items);
    require body_for_each_function: count(c.items) == count(f.items);
};

type_section = b"\x01" size:small n:small items:signature+ where {
    require section_size: be(size) == 1 + len(items);
    require vector_length: be(n) == count(items);
};
function_section = b"\x03" size:small n:small items:rb"[\x00-\x06]"+ where {
    require section_size: be(size) == 1 + len(items);
    require vector_length: be(n) == count(items);
};
export_section = b"\x07" size:small n:small items:export+ where {
    require section_size: be(size) == 1 + len(items);
    require vector_length: be(n) == count(items);
    require export_once: distinct([text(x.name) for x in items]);
};
code_section = b"\x0a" size:small n:small items:body+ where {
    require section_size: be(size) == 1 + len(items);
    require vector_length: be(n) == count(items);
};

signature = b"\x60" n:small params:rb"[\x7c-\x7f]"* b"\x00" where { require vector_length: be(n) == count(params); };
export = n:small name:r"[a-z]+" b"\x00" index:small where { require vector_length: be(n) == len(name); };
body = size:rb"[\x00-\x09\x0b-\x7f]" code:(b"\x00" (b"\x01" | b"\x41" small b"\x1a")* b"\x0b") where { require section_size: be(size) == len(code); };

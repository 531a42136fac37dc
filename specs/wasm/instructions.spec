// Instructions, each with the types that it takes from the operand stack and gives to it (3.3, 5.4).

/// The types of the locals, of the function's results, and of each label from the innermost on.
type Frame = Frame(locals: text, results: text, labels: [text]);

/// The operand stack of the innermost block, under the key 0.
names operands: text;

// A stack is a list of types with the top last. After an instruction that never goes on it starts
// with `*`, which stands for any operands that are needed.
fn is_dead(stack: text) -> bool = starts_with(stack, "*");
fn has(stack: text, wanted: text) -> bool = ends_with(stack, wanted) or is_dead(stack) and ends_with(wanted, stack[1:]);
fn popped(stack: text, n: int) -> text = stack[:max(len(stack) - n, if is_dead(stack) then 1 else 0)];
fn top(stack: text) -> text = if stack == "" or stack == "*" then "i" else stack[len(stack) - 1];
fn within(frame: Frame, label: text) -> Frame = Frame(frame.locals, frame.results, [label] ++ frame.labels);

/// The instructions of a block, which begins with `stack` and leaves `results`.
block[stack: text, results: text, frame: Frame] = begin[stack] instruction[operands[0], frame]* end[operands[0], results] where {
    scope operands;
};

begin[stack: text] = where { declare operands[0] = stack; };

// Its other alternatives accept nothing new. They end a generated block with the drops and constants that it needs.
end[stack: text, results: text] = "" where {
    /// At its end, a block has its results on the stack and nothing else.
    require block_results: leaves(stack, results);
}
    | b"\x1a" end[popped(stack, 1), results] where { when not leaves(stack, results) and not starts_with(results, stack); }
    | l:literal end[stack ++ l.gives, results] where { when starts_with(results, stack ++ l.gives); };

fn leaves(stack: text, results: text) -> bool = stack == results or is_dead(stack) and ends_with(results, stack[1:]);

@size(16) instruction[stack: text, frame: Frame] =
      @60 i:operation[stack, frame] where {
        /// An instruction finds operands of its types on the stack.
        require operand_types: has(stack, i.takes);
        declare operands[0] = popped(stack, len(i.takes)) ++ i.gives;
    }
    | @1 i:jump[frame] where {
        /// A branch or a return finds the values that it carries on the stack.
        require branch_operands: forall wanted in i.takes: has(stack, wanted);
        prefer inside(control);
        declare operands[0] = "*";
    };

jump[frame: Frame] =
      b"\x00" where { let takes = [""]; }
    | @4 b"\x0c" l:label[frame] where { let takes = [l.carries]; }
    | @2 b"\x0e" n:uleb32 cases:label[frame]* default:label[frame] where {
        require vector_length: n.value == count(cases);
        /// The labels of a `br_table` carry equally many values.
        require branch_table_arity: forall case in cases: len(case.carries) == len(default.carries);
        let takes = [case.carries ++ "i" for case in cases] ++ [default.carries ++ "i"];
    }
    | @2 b"\x0f" where { let takes = [frame.results]; };

operation[stack: text, frame: Frame] =
      @30 numeric
    | @14 l:literal where { let takes = ""; let gives = l.gives; }
    | @14 variable[frame]
    | @3 control[frame]
    | @6 memory m:memory_access where { let takes = m.takes; let gives = m.gives; }
    | @1 table_access
    | @4 b"\x1a" where { let takes = top(stack); let gives = ""; }
    | @1 b"\x1b" where {
        let ty = top(popped(stack, 1));
        /// A `select` without a type chooses between numbers.
        require select_numbers: ty not in ["r", "x"];
        prefer not is_dead(stack);
        let takes = ty ++ ty ++ "i";
        let gives = if popped(stack, 1) == "*" then "" else ty;
    }
    | @1 (b"\x1c\x01" | @0 b"\x1c\x81" padding) t:value_type where { let takes = t.ty ++ t.ty ++ "i"; let gives = t.ty; }
    | @1 b"\xd1" where { let takes = if top(stack) == "x" then "x" else "r"; let gives = "i"; }
    | @1 b"\xd2" f:function_index where {
        /// `ref.func` names a function that is named outside of function bodies too.
        require function_declared: present(f.signature) implies f.value in referenced;
        let takes = "";
        let gives = "r";
    };

literal = @6 b"\x41" sleb32 where { let gives = "i"; }
    | @3 b"\x42" sleb64 where { let gives = "I"; }
    | @2 b"\x43" f32le where { let gives = "f"; }
    | @2 b"\x44" f64le where { let gives = "F"; }
    | b"\xd0" t:reference_type where { let gives = t.ty; };

// Control

label[frame: Frame] = l:uleb32 where {
    /// A label names a block around it.
    require label_exists: l.value < count(frame.labels);
    let carries = frame.labels[l.value];
};

block_type = @3 b"\x40" where { let takes = ""; let gives = ""; }
    | @3 t:value_type where { let takes = ""; let gives = t.ty; }
    | t:type_index where {
        // It is a signed number, which is not negative.
        when bytes(t)[len(t) - 1] < 0x40;
        let takes = t.signature.takes;
        let gives = t.signature.gives;
    };

control[frame: Frame] =
      b"\x01" where { let takes = ""; let gives = ""; }
    | @2 b"\x02" t:block_type block[t.takes, t.gives, within(frame, t.gives)] b"\x0b" where { let takes = t.takes; let gives = t.gives; }
    | @2 b"\x03" t:block_type block[t.takes, t.gives, within(frame, t.takes)] b"\x0b" where { let takes = t.takes; let gives = t.gives; }
    | @2 b"\x04" t:block_type block[t.takes, t.gives, within(frame, t.gives)]
        b"\x05" block[t.takes, t.gives, within(frame, t.gives)] b"\x0b" where { let takes = t.takes ++ "i"; let gives = t.gives; }
    | @2 b"\x04" t:block_type block[t.takes, t.gives, within(frame, t.gives)] b"\x0b" where {
        /// An `if` without an `else` gives what it takes.
        require else_present: t.takes == t.gives;
        let takes = t.takes ++ "i";
        let gives = t.gives;
    }
    | @3 b"\x0d" l:label[frame] where { let takes = l.carries ++ "i"; let gives = l.carries; }
    | @4 b"\x10" f:function_index where { let takes = f.signature.takes; let gives = f.signature.gives; }
    | @2 b"\x11" t:type_index table:table_index where {
        /// An indirect call goes through a table of functions.
        require call_table_type: table.ty == "r";
        let takes = t.signature.takes ++ "i";
        let gives = t.signature.gives;
    };

// Variables

local_index[frame: Frame] = i:uleb32 where {
    /// A local index names a parameter or a local.
    require local_exists: i.value < len(frame.locals);
    let ty = frame.locals[i.value];
};

variable[frame: Frame] =
      @5 b"\x20" l:local_index[frame] where { let takes = ""; let gives = l.ty; }
    | @4 b"\x21" l:local_index[frame] where { let takes = l.ty; let gives = ""; }
    | @2 b"\x22" l:local_index[frame] where { let takes = l.ty; let gives = l.ty; }
    | b"\x23" g:global_index where { let takes = ""; let gives = g.global.ty; }
    | @2 b"\x24" g:global_index where {
        /// Only a mutable global is set.
        require global_mutable: g.global.mutable;
        let takes = g.global.ty;
        let gives = "";
    };

// Tables and memory

element_index = i:uleb32 where {
    /// An element index names an element segment.
    require element_exists: i.value < count(elements);
    let ty = elements[i.value];
};

data_index = i:uleb32 where {
    /// A data index is below what the data count section says, which must be there.
    require data_exists: 0 in data_count and i.value < data_count[0];
};

table_access =
      b"\x25" t:table_index where { let takes = "i"; let gives = t.ty; }
    | b"\x26" t:table_index where { let takes = "i" ++ t.ty; let gives = ""; }
    | (b"\xfc\x0c" | @0 b"\xfc\x8c" padding) e:element_index t:table_index where {
        require element_type: e.ty == t.ty;
        let takes = "iii";
        let gives = "";
    }
    | (b"\xfc\x0d" | @0 b"\xfc\x8d" padding) element_index where { let takes = ""; let gives = ""; }
    | (b"\xfc\x0e" | @0 b"\xfc\x8e" padding) to:table_index from:table_index where {
        /// Elements are copied between tables of one type.
        require table_copy_types: to.ty == from.ty;
        let takes = "iii";
        let gives = "";
    }
    | (b"\xfc\x0f" | @0 b"\xfc\x8f" padding) t:table_index where { let takes = t.ty ++ "i"; let gives = "i"; }
    | (b"\xfc\x10" | @0 b"\xfc\x90" padding) table_index where { let takes = ""; let gives = "i"; }
    | (b"\xfc\x11" | @0 b"\xfc\x91" padding) t:table_index where { let takes = "i" ++ t.ty ++ "i"; let gives = ""; }
    | (b"\xfc\x09" | @0 b"\xfc\x89" padding) data_index where { let takes = ""; let gives = ""; };

// The types of the loads and stores from 0x28 on, and the logarithms of their widths.
const ACCESSED = "iIfFiiiiIIIIIIiIfFiiIII";
const WIDTHS = [2, 3, 2, 3, 0, 0, 1, 1, 0, 0, 1, 1, 2, 2, 2, 3, 2, 3, 0, 1, 0, 1, 2];

memory_access =
      @16 op:rb"[\x28-\x3e]" align:uleb32 uleb32 where {
        /// The alignment of an access is at most its width.
        require alignment: align.value <= WIDTHS[be(op) - 0x28];
        let ty = ACCESSED[be(op) - 0x28];
        let takes = if be(op) < 0x36 then "i" else "i" ++ ty;
        let gives = if be(op) < 0x36 then ty else "";
    }
    | b"\x3f\x00" where { let takes = ""; let gives = "i"; }
    | b"\x40\x00" where { let takes = "i"; let gives = "i"; }
    | @2 b"\xfc" (
        (b"\x08" | @0 b"\x88" padding) data_index b"\x00"
        | (b"\x0a" | @0 b"\x8a" padding) b"\x00\x00"
        | (b"\x0b" | @0 b"\x8b" padding) b"\x00"
    ) where { let takes = "iii"; let gives = ""; };

// Tests, comparisons, arithmetic and conversions, by their types

numeric =
      @4 rb"[\x45\x67-\x69\xc0\xc1]" where { let takes = "i"; let gives = "i"; }
    | @16 rb"[\x46-\x4f\x6a-\x78]" where { let takes = "ii"; let gives = "i"; }
    | @2 rb"[\x50\xa7]" where { let takes = "I"; let gives = "i"; }
    | @5 rb"[\x51-\x5a]" where { let takes = "II"; let gives = "i"; }
    | @4 rb"[\x5b-\x60]" where { let takes = "ff"; let gives = "i"; }
    | @4 rb"[\x61-\x66]" where { let takes = "FF"; let gives = "i"; }
    | @2 rb"[\x79-\x7b\xc2-\xc4]" where { let takes = "I"; let gives = "I"; }
    | @10 rb"[\x7c-\x8a]" where { let takes = "II"; let gives = "I"; }
    | @2 rb"[\x8b-\x91]" where { let takes = "f"; let gives = "f"; }
    | @6 rb"[\x92-\x98]" where { let takes = "ff"; let gives = "f"; }
    | @2 rb"[\x99-\x9f]" where { let takes = "F"; let gives = "F"; }
    | @6 rb"[\xa0-\xa6]" where { let takes = "FF"; let gives = "F"; }
    | @2 (rb"[\xa8\xa9\xbc]|\xfc[\x00\x01]" | @0 rb"\xfc[\x80\x81]" padding) where { let takes = "f"; let gives = "i"; }
    | @2 (rb"[\xaa\xab]|\xfc[\x02\x03]" | @0 rb"\xfc[\x82\x83]" padding) where { let takes = "F"; let gives = "i"; }
    | @1 rb"[\xac\xad]" where { let takes = "i"; let gives = "I"; }
    | @1 (rb"[\xae\xaf]|\xfc[\x04\x05]" | @0 rb"\xfc[\x84\x85]" padding) where { let takes = "f"; let gives = "I"; }
    | @1 (rb"[\xb0\xb1\xbd]|\xfc[\x06\x07]" | @0 rb"\xfc[\x86\x87]" padding) where { let takes = "F"; let gives = "I"; }
    | @1 rb"[\xb2\xb3\xbe]" where { let takes = "i"; let gives = "f"; }
    | @1 rb"[\xb4\xb5]" where { let takes = "I"; let gives = "f"; }
    | @1 rb"\xb6" where { let takes = "F"; let gives = "f"; }
    | @1 rb"[\xb7\xb8]" where { let takes = "i"; let gives = "F"; }
    | @1 rb"[\xb9\xba\xbf]" where { let takes = "I"; let gives = "F"; }
    | @1 rb"\xbb" where { let takes = "f"; let gives = "F"; };

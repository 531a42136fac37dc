// Lines for a reverse Polish calculator with registers. Each line leaves one value.
names registers: ();

start = line+;

line = words:word (" " words:word)* "\n" where {
    let effects = [w.gives - w.takes for w in words];
    require no_underflow: forall i in range(count(words)): sum(effects[0:i]) >= words[i].takes;
    require one_result: sum(effects) == 1;
};

word = r"[0-9]{1,4}" where { let takes = 0; let gives = 1; }
    | ("+" | "-" | "*" | "/") where { let takes = 2; let gives = 1; }
    | "dup" where { let takes = 1; let gives = 2; }
    | "swap" where { let takes = 2; let gives = 2; }
    | "drop" where { let takes = 1; let gives = 0; }
    | ">" r:r"[a-z]" where { let takes = 1; let gives = 0; declare registers[r]; }
    | "<" r:r"[a-z]" where { let takes = 0; let gives = 1; require stored_first: r in registers; };

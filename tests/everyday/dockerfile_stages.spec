// A multi-stage Dockerfile.
names stages: ();
names args: ();

start = stage+;

stage = "FROM " image (" AS " name:word)? "\n" body:instruction* where {
    scope args;
    require stage_name_once: if present(name) then name not in stages else true;
    require one_cmd: count([i for i in body if starts_with(i, "CMD")]) <= 1;
    declare stages[name] if present(name);
};

instruction = "ARG " name:r"[A-Z]+" "=" word "\n" where { declare args[name]; }
    | "RUN " word (" " (word | variable))* "\n"
    | "COPY --from=" source:word " " path " " path "\n" where { require copy_from_earlier_stage: source in stages; }
    | "EXPOSE " port:r"[1-9][0-9]*" "\n" where { require port_range: int(port) <= 65535; }
    | "CMD [\"" path "\"]\n";

variable = "$" name:r"[A-Z]+" where { require arg_declared: name in args; };
image = word ":" r"latest|[0-9]+\.[0-9]+";
path = ("/" word)+;
word = r"[a-z]+";

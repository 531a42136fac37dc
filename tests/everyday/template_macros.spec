// A Jinja-like template: macros with parameters, calls and loops.
names vars: ();
names macros: int;

start = macro* piece+;

macro = "{% macro " name:ident "(" (params:param ("," params:param)*)? ") %}" piece* "{% endmacro %}\n" where {
    scope vars;
    declare macros[name] = count(params);
};

param = name:ident where {
    require parameter_once: name not in local(vars);
    declare vars[name];
};

piece = r"<p>[A-Za-z ]*</p>" | "{{ " value " }}" | call | loop | "{% break %}" where { require break_in_loop: inside(loop); };

call = "{{ " name:ident "(" (args:value ("," args:value)*)? ") }}" where {
    require macro_defined: name in macros;
    let wanted = macros[name];
    require argument_count: count(args) == wanted;
};

loop = "{% for " param " in range(" r"[1-9]" ") %}" piece* "{% endfor %}" where { scope vars; };

value = r"[0-9]+" | name:ident where { require variable_defined: name in vars; };
ident = r"[a-z]{1,6}";

// A state machine with declared states and events.
names states: ();
names events: ();

skip r"[ \t\n]+" | @0 r"#[^\n]*";
set spaced = true;
set no_space_before = [";"];
token ident = r"[a-z][a-z0-9_]{0,7}";

start = "machine" ident "{" @indent
    (@line decls:state_decl)+ (@line event_decl)+
    @line "initial" first:state_ref ";"
    (@line moves:transition)*
    @dedent @line "}" @line where {
    require deterministic: distinct([[text(t.from), text(t.event)] for t in moves]);
    let reached = reachable([[text(t.from), text(t.to)] for t in moves], text(first));
    require all_reachable: forall d in decls: text(d.name) == text(first) or text(d.name) in reached;
    require final_has_no_exit: forall d in decls: present(d.final) implies
        (forall t in moves: text(t.from) != text(d.name));
};

state_decl = final:"final"? "state" name:ident ";" where {
    require state_once: name not in states;
    declare states[name];
};

event_decl = "event" name:ident ";" where {
    require event_once: name not in events;
    declare events[name];
};

transition = from:state_ref "->" to:state_ref "on" event:ident ";" where {
    require event_declared: event in events;
};

state_ref = name:ident where {
    require state_declared: name in states;
};

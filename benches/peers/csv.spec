start = first:record rest:record* where {
    require same_width: forall r in rest: count(r.fields) == count(first.fields);
};
record = fields:field (";" fields:field)* "\n";
field = r"[a-z0-9]+" | r#""[a-z0-9 ;]+""#;

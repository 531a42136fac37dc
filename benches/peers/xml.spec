start = element;
element = "<" open:name attributes:attribute* ">" (element | text) "</" close:name ">" where {
    require tags_match: close == open;
    require unique_attributes: distinct([text(a.key) for a in attributes]);
};
attribute = " " key:name "=\"" text "\"";
name = r"[a-z]+";
text = r"[a-z0-9 ]+";

// The parts of JSON (RFC 8259), for specs of documents with a structure. Imported schemas use them.

/// A value, whatever its spelling. An object's members are in the order of their names.
type Json = Null | Boolean(truth: bool) | Number(number: fine) | String(string: text)
    | Array(items: [Json]) | Object(members: [JsonMember]);
type JsonMember = Member(name: text, value: Json);

json_value = @3 json_scalar | json_array | json_object;
json_scalar = @4 json_string | @3 json_number | json_boolean | json_null;

json_null = "null" where { let value = Null; };
json_boolean = b:("true" | "false") where { let value = Boolean(b == "true"); };
json_number = n:(@3 json_integer | json_fraction) where { let value = Number(decimal(n)); }
    | @0 n:json_numeral where { let value = Number(decimal(n, 400)); };

json_integer = @12 r"0|[1-9][0-9]{0,2}" | @4 r"-?[1-9][0-9]{0,5}" | r"-?[1-9][0-9]{6,19}" | @0 r"-?(0|[1-9][0-9]*)";
// No whole number, and with no more digits than a double keeps.
json_fraction = @6 r"-?(0|[1-9][0-9]?)\.[0-9]?[1-9]" | r"-?(0|[1-9][0-9]{0,8})\.[0-9]{0,5}[1-9]";
json_numeral = r"-?(0|[1-9][0-9]*)(\.[0-9]+)?([eE][+-]?[0-9]+)?";

json_string = @9 "\"" t:json_unescaped "\"" where { let s = text(t); let value = String(s); }
    | "\"" t:json_escaped "\"" where { let s = unescape(t); let value = String(s); };

json_unescaped = @8 r"[a-z]{2,9}" | @3 r"[A-Za-z][a-z]{1,7}([ _./-][a-z0-9]{1,7}){1,2}" | r"[ !#-\[\]-~]*"
    | r"[a-zà-öα-ωあ-ん😀-😏]*" | @0 r#"[^"\\\x00-\x1f]*"#;
json_escaped = r#"[a-z]{0,4}(\\["\\/bfnrt]|\\u00[a-f][0-9a-f]|\\ud83d\\ude0[0-9a-f])[a-z]{0,4}"#
    | @0 r#"[^"\\\x00-\x1f]*((\\["\\/bfnrt]|\\u[0-9A-Fa-f]{4})[^"\\\x00-\x1f]*)+"#;

// It is generated only with characters that every dialect of regexes reads alike.
json_ascii_string = @30 "\"" t:json_ascii "\"" where { let s = text(t); let value = String(s); }
    | "\"" t:r"[a-z]{0,3}\\[n\\][a-z]{1,3}" "\"" where { let s = unescape(t); let value = String(s); }
    | @0 json_string;
json_ascii = @8 r"[a-z]{2,9}" | r"[ !#-\[\]-~]*";

// This name, written with escapes.
json_escaped_name[name: text] = "\"" t:json_escaped "\"" where { when unescape(t) == name; };

json_array = "[" ws (items:json_value (comma items:json_value)* ws)? "]" where {
    let value = Array([item.value for item in items]);
};

json_object = "{" ws (members:json_member (comma members:json_member)* ws)? "}" where {
    prefer distinct([m.name for m in members]);
    let value = Object(sorted([Member(m.name, m.value) for m in members], [m.name for m in members]));
};
json_member = k:json_string colon v:json_value where { let name = k.s; let value = v.value; };

/// Whether a time of RFC 3339 has no leap second, or has it in the last minute of a day in UTC.
fn json_has_right_second(time: text) -> bool = time[6:8] != "60" or {
    let zone = time[len(time) - 6:];
    let ahead = if ends_with(lower(zone), "z") then 0 else int(zone[1:3]) * 60 + int(zone[4:6]);
    (int(time[0:2]) * 60 + int(time[3:5]) + (if starts_with(zone, "-") then ahead else -ahead)) % 1440 == 1439
};

ws = @30 "" | @3 " " | r"[ \t\n\r]{1,3}" | @0 r"[ \t\n\r]*";
comma = @12 ", " | @6 "," | r"[ \n]?,[ \t\n\r]{0,3}" | @0 r"[ \t\n\r]*,[ \t\n\r]*";
colon = @12 ": " | @6 ":" | r"[ \n]?:[ \t\n\r]{0,3}" | @0 r"[ \t\n\r]*:[ \t\n\r]*";

// Well-formed XML 1.0 documents, with namespaces and the entities of an internal DTD.

set extension = "xml";
set size = 1500;

type Entity = Text | Markup | Unbalanced | External | Unparsed;

names entities: Entity;
// For each entity whose value refers to others, their names.
names nested_entities: [text];
// What the XML declaration says of "encoding" and "standalone".
names declared: text;
// Not empty once the DTD has a part outside the document, which may declare more entities.
names unread_dtd: ();
// From prefix to namespace name. A tag may use a prefix before the attribute that binds it.
names prefixes: text hoisted;
names attributes: ();
/// By local name: the prefixes that it has had in this tag.
names prefixed: [text];

start = (@0 "\u{feff}" | "") (@3 xml_declaration | "")
    misc (@2 doctype misc | "") root:element misc
    where {
        when "encoding" not in declared or not is_ascii_name(declared["encoding"]) or matches(self, rb"[\x00-\x7f]*");
    };

// Elements

@size(400) element =
      @5 "<" open:tag_name attribute_list ">" content "</" close:qualified_name padding ">" where {
        scope prefixes, attributes, prefixed;
        /// An end tag repeats the name of its start tag.
        require tags_match: close == open;
    }
    | "<" tag_name attribute_list "/>" where { scope prefixes, attributes, prefixed; };

@size(400) content = character_data (markup character_data)*;
markup = @12 element | @3 reference | comment | cdata | instruction;

tag_name = @4 name | prefix ":" name;

prefix = @0 "xml"
    | @8 p:name where {
        when p != "xml" and p != "xmlns";
        /// A prefix is bound by an `xmlns:` attribute of this element or of an ancestor.
        require prefix_declared: p in prefixes;
    };

// Attributes

attribute_list = (space attribute)* padding;

attribute =
      @8 key:name equals attribute_value where {
        when key != "xmlns";
        /// No attribute name occurs twice in one tag.
        require unique_attribute: key not in local(attributes);
        declare attributes[key];
    }
    | @2 key:prefixed_name equals attribute_value where {
        /// No attribute name occurs twice in one tag.
        require unique_attribute: key not in local(attributes);
        let others = if key.local in local(prefixed) then prefixed[key.local] else [];
        /// Two attributes of a tag differ in their local name or in the namespace of their prefix.
        require unique_expanded_name: not exists other in others:
            other != key.prefix and other in prefixes and key.prefix in prefixes and prefixes[other] == prefixes[key.prefix];
        declare attributes[key];
        declare prefixed[key.local] = others ++ [text(key.prefix)];
    }
    | key:default_key equals uri:namespace_name where {
        /// No attribute name occurs twice in one tag.
        require unique_attribute: key not in local(attributes);
        /// The prefixes `xml` and `xmlns`, and their namespaces, cannot be bound to anything else.
        require reserved_namespace: not reserved(unquote(uri));
        declare attributes[key];
    }
    | @3 "xmlns:" p:new_prefix equals uri:namespace_name where {
        /// No attribute name occurs twice in one tag.
        require unique_attribute: p not in local(prefixes);
        /// A prefix cannot be bound to the empty string.
        require namespace_not_empty: len(uri) > 2;
        /// The prefixes `xml` and `xmlns`, and their namespaces, cannot be bound to anything else.
        require reserved_namespace:
            if p == "xml" then unquote(uri) == "http://www.w3.org/XML/1998/namespace"
            else p != "xmlns" and not reserved(unquote(uri));
        // xmllint does not notice `xmlns:xml` twice.
        prefer p != "xml" or p not in local(prefixes);
        declare prefixes[p] = unquote(uri);
    };

prefixed_name = prefix:prefix ":" local:local_name;
default_key = "xmlns";

attribute_value = @3 "\"" double_quoted (attribute_reference double_quoted){0,2} "\""
    | @0 "\"" double_quoted (attribute_reference double_quoted){3,} "\""
    | "'" single_quoted (attribute_reference single_quoted)* "'";
double_quoted = @0 r#"[^<&"\x00-\x08\x0b\x0c\x0e-\x1f\u{fffe}\u{ffff}]*"#
    | @0 not_utf8 rb#"[^<&"\x00-\x08\x0b\x0c\x0e-\x1f]*"#
    | @4 r"[a-z0-9]{1,8}" | r"[a-z '>é]{0,8}";
single_quoted = @0 r#"[^<&'\x00-\x08\x0b\x0c\x0e-\x1f\u{fffe}\u{ffff}]*"#
    | @0 not_utf8 rb#"[^<&'\x00-\x08\x0b\x0c\x0e-\x1f]*"#
    | @4 r"[a-z0-9]{1,8}" | r#"[a-z ">é]{0,8}"#;

namespace_name = @0 attribute_value
    | @12 r#""http://example\.(com|org)/[a-z]{2,6}""#
    | @8 r#""urn:example:[ab]""#
    | "\"\""
    | r#""[a-z]""#
    | @1 ("\"http://www.w3.org/XML/1998/namespace\"" | "\"http://www.w3.org/2000/xmlns/\"");

fn unquote(x: text) -> text = x[1:len(x) - 1];
fn reserved(uri: text) -> bool = uri in ["http://www.w3.org/XML/1998/namespace", "http://www.w3.org/2000/xmlns/"];

// References

reference = @2 predefined_reference | @2 character_reference | @3 entity_reference;

attribute_reference = @2 predefined_reference | character_reference
    | e:entity_reference where {
        /// An entity in an attribute value is internal, and has no `<` in it.
        require attribute_entity_is_text: not exists kind in e.kinds: kind is Markup or kind is External;
    };

predefined_reference = r"&(lt|gt|amp|apos|quot);";

entity_reference =
      "&" n:name ";" where {
        when not is_predefined(n) and (count(unread_dtd) == 0 or n in entities);
        let entity = entities[n];
        let all_nested = if n in nested_entities then reachable(nested_entities[n], nested_entities) else [];
        let nested = [other for other in all_nested if other in entities];
        let kinds = [entity] ++ [entities[other] for other in nested];
        /// An entity is declared in the DTD, unless it is one of the five predefined ones.
        require entity_declared: n in entities;
        /// An entity that a used entity refers to is declared too.
        require nested_entity_declared: count(unread_dtd) > 0 or count(nested) == count(all_nested);
        /// A reference does not name an unparsed entity, which is one declared with `NDATA`.
        require entity_is_parsed: Unparsed not in kinds;
        /// In the value of an entity that is used, each start tag has its end tag.
        require entity_is_balanced: Unbalanced not in kinds;
        /// An entity does not refer to itself, directly or through others.
        require entity_not_recursive: not exists other in nested:
            other in nested_entities and other in reachable(nested_entities[other], nested_entities);
    }
    | @0 "&" n:name ";" where { when not is_predefined(n) and count(unread_dtd) > 0 and n not in entities; };

fn is_predefined(name: text) -> bool = name in ["lt", "gt", "amp", "apos", "quot"];

// These entities, and all that their values refer to in turn.
fn reachable(found: [text], nested: names([text])) -> [text] = {
    let next = flatten([nested[name] for name in found if name in nested]);
    let more = [next[i] for i in range(count(next)) if next[i] not in found and next[i] not in next[0:i]];
    if count(more) == 0 then found else reachable(found ++ more, nested)
};

character_reference =
      "&#" code:decimal_code ";" where {
        /// A character reference stands for a character that XML allows.
        require legal_character: is_character(int(code));
    }
    | "&#x" code:hex_code ";" where {
        /// A character reference stands for a character that XML allows.
        require legal_character: is_character(int(code, 16));
    };
decimal_code = @0 r"[0-9]+" | r"[0-9]{1,5}";
hex_code = @0 r"[0-9A-Fa-f]+" | r"[0-9A-Fa-f]{1,6}";

fn is_character(c: int) -> bool =
    c in [9, 10, 13] or 0x20 <= c <= 0xd7ff or 0xe000 <= c <= 0xfffd or 0x10000 <= c <= 0x10ffff;

// The prolog

xml_declaration = "<?xml" space "version" equals version
    (space "encoding" equals encoding)? (space "standalone" equals standalone)? padding "?>";
version = @0 r#""1\.[0-9]+"|'1\.[0-9]+'"# | "\"1.0\"";
standalone = value:r#""(yes|no)"|'(yes|no)'"# where { declare declared["standalone"] = unquote(value); };

encoding = value:encoding_name where {
    /// The encoding is one that is in common use, and in which the declaration can be written as it is, in ASCII.
    require known_encoding: is_utf8_name(unquote(value)) or is_ascii_name(unquote(value)) or is_legacy_name(unquote(value));
    declare declared["encoding"] = unquote(value);
};
encoding_name = @0 r#""[A-Za-z][A-Za-z0-9._-]*"|'[A-Za-z][A-Za-z0-9._-]*'"#
    | @40 r#""(UTF|utf)-8""# | r#""(UTF|utf)-16""#;

fn is_utf8_name(name: text) -> bool = matches(name, r"(?i)utf-?8");
fn is_ascii_name(name: text) -> bool = matches(name, r"(?i)(us-)?ascii");
fn is_legacy_name(name: text) -> bool =
    matches(name, r"(?i)iso[-_]?8859-([1-9]|1[013-6])|latin-?[1-9]|(windows-|cp)(125[0-8]|874|93[26]|949|950)|(ibm|cp)(437|85[025]|866)")
    or matches(name, r"(?i)koi8-[ru]|mac(intosh|cyrillic)|tis-620|shift[-_]jis|sjis|windows-31j|euc-(jp|kr|tw)|gb(k|2312|18030)|big5(-hkscs)?");

// Stands before text in a legacy encoding, such as Latin-1, where each byte is taken as a character. It matches no bytes.
not_utf8 = "" where { when "encoding" in declared and not is_utf8_name(declared["encoding"]); };

misc = blank_lines ((comment | instruction) blank_lines)*;

doctype = "<!DOCTYPE" space qualified_name (@0 space external_subset | "")
    (@5 space "[" internal_subset "]" | @0 "[" internal_subset "]" | "") padding ">";
external_subset = external_id where { declare unread_dtd["subset"] if not is_standalone(declared); };
external_id = "SYSTEM" space literal | "PUBLIC" space public_id space literal;
literal = @0 r#""[^"\x00-\x08\x0b\x0c\x0e-\x1f\u{fffe}\u{ffff}]*"|'[^'\x00-\x08\x0b\x0c\x0e-\x1f\u{fffe}\u{ffff}]*'"#
    | @0 not_utf8 rb#""[^"\x00-\x08\x0b\x0c\x0e-\x1f]*"|'[^'\x00-\x08\x0b\x0c\x0e-\x1f]*'"#
    | r#""[a-z]{3,8}\.xml""#;
public_id = @0 r##""[ \r\na-zA-Z0-9\-'()+,./:=?;!*#@$_%]*"|'[ \r\na-zA-Z0-9\-()+,./:=?;!*#@$_%]*'"##
    | r#""-//[A-Z][a-z]{2,6}//TEXT [a-z]{3,8}//EN""#;

fn is_standalone(declared: names(text)) -> bool = "standalone" in declared and declared["standalone"] == "yes";

@size(120) internal_subset = blank_lines (dtd_item blank_lines)*;
dtd_item = @8 entity_declaration | other_declaration | comment | instruction
    | @0 "%" name ";" where { declare unread_dtd["parameter"] if not is_standalone(declared); };

// Of two declarations of an entity, the first counts.
entity_declaration =
      @40 "<!ENTITY" space n:name space d:entity_definition padding ">" where {
        prefer n not in entities;
        declare nested_entities[n] = d.nested if n not in entities and count(d.nested) > 0;
        declare entities[n] = d.entity if n not in entities;
    }
    // A tidy form of the above: an entity that refers to itself may be declared, though not used.
    | "<!ENTITY " n:name " \"&" again:name ";\">" where {
        when again == n and n not in entities and not is_predefined(n);
        declare nested_entities[n] = [text(n)];
        declare entities[n] = Text;
    };
entity_definition =
      @12 value:entity_value where {
        let entity = kind_of(unquote(value));
        let nested = [text(r.n) for r in value..bypassed_reference if not is_predefined(r.n) and not is_quoted(value, r)];
    }
    | @2 external_id where { let entity = External; let nested: [text] = []; }
    | external_id space "NDATA" space name where { let entity = Unparsed; let nested: [text] = []; };

// In the internal subset, a value cannot refer to a parameter entity, so it has no `%`.
entity_value = @0 "\"" double_quoted_value (value_reference double_quoted_value)* "\""
    | @0 "'" single_quoted_value (value_reference single_quoted_value)* "'"
    | @6 r#""[A-Za-z][a-z ]{0,12}(&amp;|&#169;)?""#
    | @2 r#""(<b>[a-z]{1,8}</b>|[a-z]{0,5}<br/>)""#
    | r#""<b>[a-z]{1,8}</i>""#
    | r#""[a-z]{0,5}"# bypassed_reference "\"";
double_quoted_value = r#"[^%&"\x00-\x08\x0b\x0c\x0e-\x1f\u{fffe}\u{ffff}]*"#
    | not_utf8 rb#"[^%&"\x00-\x08\x0b\x0c\x0e-\x1f]*"#;
single_quoted_value = r#"[^%&'\x00-\x08\x0b\x0c\x0e-\x1f\u{fffe}\u{ffff}]*"#
    | not_utf8 rb#"[^%&'\x00-\x08\x0b\x0c\x0e-\x1f]*"#;
value_reference = character_reference | bypassed_reference;
// It is looked up only where the entity whose value it is in is used.
bypassed_reference = "&" n:name ";";

// Tags are not paired in a value with a comment, a CDATA section, a processing instruction or an escaped `<`.
fn kind_of(value: text) -> Entity =
    if matches(value, rb"(?s).*(<[!?]|&#0*60;|&#x0*3[Cc];).*") then Markup
    else if not contains(value, "<") then Text
    else if is_balanced(split(value, "<"), 1, []) then Markup
    else Unbalanced;

// Each of `tags` is the text after a `<`; `open` has the names of the elements that are open before tag `i`.
fn is_balanced(tags: [text], i: int, open: [text]) -> bool =
    if i == count(tags) then count(open) == 0
    else if not contains(tags[i], ">") then false
    else if starts_with(tags[i], "/") then count(open) > 0 and name_in(tags[i]) == "/" ++ open[0] and is_balanced(tags, i + 1, open[1:])
    else if matches(tags[i], rb#"(?s)([^>"']|"[^"]*"|'[^']*')*/>.*"#) then is_balanced(tags, i + 1, open)
    else is_balanced(tags, i + 1, [name_in(tags[i])] ++ open);
fn name_in(tag: text) -> text = tag[0:min([i for i in range(len(tag)) if matches(tag[i:i + 1], r"[> \t\r\n]")])];

// Whether a reference in a value is inside a comment, a CDATA section or a processing instruction, and so is only text.
fn is_quoted(value: node, reference: node) -> bool = {
    let before = value[0:offset(reference) - offset(value)];
    is_open(before, "<!--", "-->") or is_open(before, "<![CDATA[", "]]>") or is_open(before, "<?", "?>")
};
fn is_open(x: text, open: text, close: text) -> bool = {
    let parts = split(x, close);
    contains(parts[count(parts) - 1], open)
};

// A document is not validated against these.
other_declaration = @0 (element_declaration | attribute_list_declaration | notation_declaration | parameter_declaration)
    | r"<!ELEMENT [a-h]{2,6} (ANY|EMPTY|\(#PCDATA\)|\([a-h]{2,4}[*+?]?(, [a-h]{2,4}){0,2}\))>"
    | r"<!ATTLIST [a-h]{2,6} [a-h]{2,6} (CDATA|ID|NMTOKEN) #(IMPLIED|REQUIRED)>";

element_declaration = "<!ELEMENT" space qualified_name space ("EMPTY" | "ANY" | mixed_content | children) padding ">";
mixed_content = "(" padding "#PCDATA" (padding ")" | (bar qualified_name)* padding ")*");
bar = padding "|" padding;

children = "(" padding particle ((bar particle)+ | (padding "," padding particle)*) padding ")" r"[?*+]?";
particle = qualified_name r"[?*+]?" | children;

attribute_list_declaration = "<!ATTLIST" space qualified_name (space attribute_definition)* padding ">";
attribute_definition = key:qualified_name space attribute_type space
    ("#REQUIRED" | "#IMPLIED" | ("#FIXED" space)? default:attribute_value)
    where {
        // A default for `xmlns:p` is taken to bind the prefix in every element.
        declare prefixes[key[6:]] = unquote(default) if present(default) and starts_with(key, "xmlns:");
    };
attribute_type = r"CDATA|ID|IDREFS?|ENTITY|ENTITIES|NMTOKENS?"
    | "NOTATION" space "(" padding name (bar name)* padding ")"
    | "(" padding name_token (bar name_token)* padding ")";

notation_declaration = "<!NOTATION" space name space (external_id | "PUBLIC" space public_id) padding ">";
parameter_declaration = "<!ENTITY" space "%" space name space (entity_value | external_id) padding ">";

// Text

// Anything but `<`, `&` and `]]>`.
character_data =
      @0 r"(\]?[^<&\]\x00-\x08\x0b\x0c\x0e-\x1f\u{fffe}\u{ffff}]|\]\]+[^<&\]>\x00-\x08\x0b\x0c\x0e-\x1f\u{fffe}\u{ffff}])*\]*"
    | @0 not_utf8 rb"(\]?[^<&\]\x00-\x08\x0b\x0c\x0e-\x1f]|\]\]+[^<&\]>\x00-\x08\x0b\x0c\x0e-\x1f])*\]*"
    | @4 "" | @3 "\n" | @5 r"[A-Z]?[a-z]{2,8}( [a-z]{1,8}){0,4}" | r#"[a-z0-9 .,>"'\tà-öα-ωあ-ん😀-😏]{1,12}"#;

// Anything but `--`.
comment = @0 r"<!--(-?[^\-\x00-\x08\x0b\x0c\x0e-\x1f\u{fffe}\u{ffff}])*-->"
    | @0 not_utf8 rb"<!--(-?[^\-\x00-\x08\x0b\x0c\x0e-\x1f])*-->"
    | r"<!-- (-?[a-z <&>]){1,20} -->";

// Anything but `]]>`.
cdata = @0 r"<!\[CDATA\[(\]?[^\]\x00-\x08\x0b\x0c\x0e-\x1f\u{fffe}\u{ffff}]|\]\]+[^\]>\x00-\x08\x0b\x0c\x0e-\x1f\u{fffe}\u{ffff}])*\]*\]\]>"
    | @0 not_utf8 rb"<!\[CDATA\[(\]?[^\]\x00-\x08\x0b\x0c\x0e-\x1f]|\]\]+[^\]>\x00-\x08\x0b\x0c\x0e-\x1f])*\]*\]\]>"
    | r"<!\[CDATA\[(\]?[a-z <&>]){0,20}\]\]>";

instruction = "<?" target:instruction_target instruction_data "?>" where {
    // At the very start, `<?xml` can only begin the declaration.
    when target != "xml" or offset(self) > 0;
    /// A processing instruction is not named `xml`, in any case.
    require instruction_not_xml: not matches(target, r"[Xx][Mm][Ll]");
};
instruction_target = @9 name | r"X[Mm][Ll]";
// Anything but `?>`.
instruction_data = @0 r"[ \t\r\n]([^?\x00-\x08\x0b\x0c\x0e-\x1f\u{fffe}\u{ffff}]|\?+[^?>\x00-\x08\x0b\x0c\x0e-\x1f\u{fffe}\u{ffff}])*\?*"
    | @0 not_utf8 rb"[ \t\r\n]([^?\x00-\x08\x0b\x0c\x0e-\x1f]|\?+[^?>\x00-\x08\x0b\x0c\x0e-\x1f])*\?*"
    | @3 r#" [a-z]{2,6}="[a-z<&]{1,8}""# | "";

// Names and white space

name = @0 any_name
    | @6 r"item|name|title|entry|list|note|id|value|data|row|ref|lang|type|link"
    | @5 r"[a-w][a-z]{1,6}"
    | r"[A-W_à-öα-ω][a-z0-9._\-]{0,6}";
any_name = r"[A-Z_a-z\u{c0}-\u{d6}\u{d8}-\u{f6}\u{f8}-\u{2ff}\u{370}-\u{37d}\u{37f}-\u{1fff}\u{200c}\u{200d}\u{2070}-\u{218f}\u{2c00}-\u{2fef}\u{3001}-\u{d7ff}\u{f900}-\u{fdcf}\u{fdf0}-\u{fffd}\u{10000}-\u{effff}][\-.0-9A-Z_a-z\u{b7}\u{c0}-\u{d6}\u{d8}-\u{f6}\u{f8}-\u{37d}\u{37f}-\u{1fff}\u{200c}\u{200d}\u{203f}\u{2040}\u{2070}-\u{218f}\u{2c00}-\u{2fef}\u{3001}-\u{d7ff}\u{f900}-\u{fdcf}\u{fdf0}-\u{fffd}\u{10000}-\u{effff}]*"
    | not_utf8 n:rb"[A-Z_a-z\x80-\xff][\-.0-9A-Z_a-z\x80-\xff]*" where {
        // Which bytes are letters depends on the encoding, and is known here only of Latin-1.
        when not matches(n, rb"[\x00-\x7f]*") and (not matches(declared["encoding"], r"(?i)iso[-_]?8859-1|latin-?1")
            or matches(n, rb"[^\x80-\xbf\xd7\xf7]([^\x80-\xbf\xd7\xf7]|\xb7)*"));
    };
// Like a name, but it may start with any of a name's characters, and have colons.
name_token = r"[\-.0-9:\u{b7}]+" | r"[\-.0-9:\u{b7}]*" any_name (r":[\-.0-9:\u{b7}]*" any_name?)*;
qualified_name = @4 name | name ":" name;
new_prefix = @0 any_name | @40 r"[a-w]{1,3}" | "xml" | "xmlns";
local_name = @0 any_name | r"id|href|type";

equals = @0 r"[ \t\r\n]*=[ \t\r\n]*" | @20 "=" | " = ";
space = @0 r"[ \t\r\n]+" | @20 " " | r"[ \t\n]{1,2}";
padding = @0 r"[ \t\r\n]*" | @12 "" | " ";
blank_lines = @0 r"[ \t\r\n]*" | @3 "\n" | "";

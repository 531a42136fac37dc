// Well-formed XML 1.0 documents in UTF-8, with namespaces and the entities of an internal DTD.

set extension = "xml";
set size = 1500;

type Entity = Text | Markup | External;
type Attribute = Plain | Prefixed(prefix: text, name: text);

names entities: Entity;
// Not empty once the DTD has a part outside the document, which may declare more entities.
names unread_dtd: ();
// From prefix to namespace name. A tag may use a prefix before the attribute that binds it.
names prefixes: text hoisted;
names attributes: Attribute;

start = (@0 "\u{feff}" | "") (@3 xml_declaration | "")
        misc (@2 doctype misc | "") root:element misc;

// Elements

@size(400) element =
    @5 "<" open:tag_name attribute_list ">" content "</" close:qualified_name padding ">" where {
        scope prefixes, attributes;
        /// An end tag repeats the name of its start tag.
        require tags_match: close == open;
    }
    | "<" tag_name attribute_list "/>" where { scope prefixes, attributes; };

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
        declare attributes[key] = Plain;
    }
    | @2 key:prefixed_name equals attribute_value where {
        /// No attribute name occurs twice in one tag.
        require unique_attribute: key not in local(attributes);
        /// Two attributes of a tag differ in their local name or in the namespace of their prefix.
        require unique_expanded_name: not exists other in values(local(attributes)):
            other is Prefixed and other.name == key.local and other.prefix != key.prefix
            and other.prefix in prefixes and key.prefix in prefixes
            and prefixes[other.prefix] == prefixes[key.prefix];
        declare attributes[key] = Prefixed(key.prefix, key.local);
    }
    | key:default_key equals uri:namespace_name where {
        /// No attribute name occurs twice in one tag.
        require unique_attribute: key not in local(attributes);
        /// The prefixes `xml` and `xmlns`, and their namespaces, cannot be bound to anything else.
        require reserved_namespace: not reserved(unquote(uri));
        declare attributes[key] = Plain;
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
        declare prefixes[p] = unquote(uri);
    };

prefixed_name = prefix:prefix ":" local:local_name;
default_key = "xmlns";

attribute_value = @3 "\"" double_quoted (attribute_reference double_quoted){0,2} "\""
                | @0 "\"" double_quoted (attribute_reference double_quoted){3,} "\""
                | "'" single_quoted (attribute_reference single_quoted)* "'";
double_quoted = @0 r#"[^<&"\x00-\x08\x0b\x0c\x0e-\x1f\u{fffe}\u{ffff}]*"# | @4 r"[a-z0-9]{1,8}" | r"[a-z '>é]{0,8}";
single_quoted = @0 r#"[^<&'\x00-\x08\x0b\x0c\x0e-\x1f\u{fffe}\u{ffff}]*"# | @4 r"[a-z0-9]{1,8}" | r#"[a-z ">é]{0,8}"#;

namespace_name = @0 r#""[^<"\x00-\x1f]*"|'[^<'\x00-\x1f]*'"#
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
        require attribute_entity_is_text: e.entity is Text;
    };

predefined_reference = r"&(lt|gt|amp|apos|quot);";

entity_reference =
    "&" n:name ";" where {
        when n not in ["lt", "gt", "amp", "apos", "quot"] and count(unread_dtd) == 0;
        /// An entity is declared in the DTD, unless it is one of the five predefined ones.
        require entity_declared: n in entities;
        let entity = entities[n];
    }
    | @0 "&" n:name ";" where { when n not in ["lt", "gt", "amp", "apos", "quot"] and count(unread_dtd) > 0; };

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
    (space "encoding" equals encoding)? (space "standalone" equals r#""(yes|no)"|'(yes|no)'"#)? padding "?>";
version = @0 r#""1\.[0-9]+"|'1\.[0-9]+'"# | "\"1.0\"";
encoding = @0 r#""[A-Za-z][A-Za-z0-9._-]*"|'[A-Za-z][A-Za-z0-9._-]*'"# | r#""(UTF|utf)-8""#;

misc = blank_lines ((comment | instruction) blank_lines)*;

doctype = "<!DOCTYPE" space qualified_name (@0 space external_subset | "")
    (@5 space "[" internal_subset "]" | @0 "[" internal_subset "]" | "") padding ">";
external_subset = external_id where { declare unread_dtd["subset"]; };
external_id = "SYSTEM" space literal | "PUBLIC" space literal space literal;

@size(120) internal_subset = blank_lines (dtd_item blank_lines)*;
dtd_item = @8 entity_declaration | other_declaration | comment | instruction
    | @0 "%" name ";" where { declare unread_dtd["parameter"]; };

// Of two declarations of an entity, the first counts.
entity_declaration = "<!ENTITY" space n:name space d:entity_definition padding ">" where {
    prefer n not in entities;
    declare entities[n] = d.entity if n not in entities;
};
entity_definition =
    @6 value:entity_value where { let entity = if contains(value, "<") then Markup else Text; }
    | external_id (@0 space "NDATA" space name | "") where { let entity = External; };
entity_value = @0 r#""[^"]*"|'[^']*'"#
    | @3 r#""[A-Za-z][a-z ]{0,12}(&amp;|&#169;)?""#
    | r#""(<b>[a-z]{1,8}</b>|[a-z]{0,5}<br/>)""#;

// These matter only to validation, so their insides are not checked.
other_declaration = @0 r#"<!(ELEMENT|ATTLIST|NOTATION|ENTITY[ \t\r\n]+%)[ \t\r\n]([^>"']|"[^"]*"|'[^']*')*>"#
    | r"<!ELEMENT [a-h]{2,6} (ANY|EMPTY|\(#PCDATA\)|\([a-h]{2,4}[*+?]?(, [a-h]{2,4}){0,2}\))>"
    | r"<!ATTLIST [a-h]{2,6} [a-h]{2,6} (CDATA|ID|NMTOKEN) #(IMPLIED|REQUIRED)>";
literal = @0 r#""[^"]*"|'[^']*'"# | r#""[a-z]{3,8}\.xml""#;

// Text

// Anything but `<`, `&` and `]]>`.
character_data =
    @0 r"(\]?[^<&\]\x00-\x08\x0b\x0c\x0e-\x1f\u{fffe}\u{ffff}]|\]\]+[^<&\]>\x00-\x08\x0b\x0c\x0e-\x1f\u{fffe}\u{ffff}])*\]*"
    | @4 "" | @3 "\n" | @5 r"[A-Z]?[a-z]{2,8}( [a-z]{1,8}){0,4}" | r#"[a-z0-9 .,>"'\tà-öα-ωあ-ん😀-😏]{1,12}"#;

// Anything but `--`.
comment = @0 r"<!--(-?[^\-\x00-\x08\x0b\x0c\x0e-\x1f\u{fffe}\u{ffff}])*-->" | r"<!-- (-?[a-z <&>]){1,20} -->";

// Anything but `]]>`.
cdata = @0 r"<!\[CDATA\[(\]?[^\]\x00-\x08\x0b\x0c\x0e-\x1f\u{fffe}\u{ffff}]|\]\]+[^\]>\x00-\x08\x0b\x0c\x0e-\x1f\u{fffe}\u{ffff}])*\]*\]\]>"
    | r"<!\[CDATA\[(\]?[a-z <&>]){0,20}\]\]>";

instruction = "<?" target:instruction_target instruction_data "?>" where {
    /// A processing instruction is not named `xml`, in any case.
    require instruction_not_xml: not matches(target, r"[Xx][Mm][Ll]");
};
instruction_target = @9 name | r"X[Mm][Ll]";
// Anything but `?>`.
instruction_data = @0 r"[ \t\r\n]([^?\x00-\x08\x0b\x0c\x0e-\x1f\u{fffe}\u{ffff}]|\?+[^?>\x00-\x08\x0b\x0c\x0e-\x1f\u{fffe}\u{ffff}])*\?*"
    | @3 r#" [a-z]{2,6}="[a-z<&]{1,8}""# | "";

// Names and white space

name = @0 any_name
    | @6 r"item|name|title|entry|list|note|id|value|data|row|ref|lang|type|link"
    | @5 r"[a-w][a-z]{1,6}"
    | r"[A-W_à-öα-ω][a-z0-9._\-]{0,6}";
any_name = r"[A-Z_a-z\u{c0}-\u{d6}\u{d8}-\u{f6}\u{f8}-\u{2ff}\u{370}-\u{37d}\u{37f}-\u{1fff}\u{200c}\u{200d}\u{2070}-\u{218f}\u{2c00}-\u{2fef}\u{3001}-\u{d7ff}\u{f900}-\u{fdcf}\u{fdf0}-\u{fffd}\u{10000}-\u{effff}][\-.0-9A-Z_a-z\u{b7}\u{c0}-\u{d6}\u{d8}-\u{f6}\u{f8}-\u{37d}\u{37f}-\u{1fff}\u{200c}\u{200d}\u{203f}\u{2040}\u{2070}-\u{218f}\u{2c00}-\u{2fef}\u{3001}-\u{d7ff}\u{f900}-\u{fdcf}\u{fdf0}-\u{fffd}\u{10000}-\u{effff}]*";
qualified_name = @4 name | name ":" name;
new_prefix = @0 any_name | @40 r"[a-w]{1,3}" | "xml" | "xmlns";
local_name = @0 any_name | r"id|href|type";

equals = @0 r"[ \t\r\n]*=[ \t\r\n]*" | @20 "=" | " = ";
space = @0 r"[ \t\r\n]+" | @20 " " | r"[ \t\n]{1,2}";
padding = @0 r"[ \t\r\n]*" | @12 "" | " ";
blank_lines = @0 r"[ \t\r\n]*" | @3 "\n" | "";

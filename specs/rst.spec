// reStructuredText documents: section titles, lists, references, labels, footnotes and substitutions.

use std.text;

set extension = "rst";
set size = 1200;

// These three may be used before they are defined. Keys are in lower case.
names targets: () hoisted;
names footnotes: () hoisted;
names substitutions: () hoisted;
// The names of the labels, footnotes and citations so far.
names labels: ();
// What each label so far points to.
names addresses: text;
// The level of each style of title, in order of first use, and under "level" that of the current section.
names styles: int;
names section: int;

start = (@0 "\u{feff}" | "") (@0 gap | "") (block gap | @0 title)* (block | @0 "" | @0 block? r"[ \t]+" | @0 unended_block);

// White space at the end of a line means nothing.
line_end = @0 r"[ \t]*\r?\n" | "\n";
gap = @0 r"([ \t\x0c]*\r?\n)+" | "\n";

block = @4 title | @8 paragraph | @2 bullet_list | @3 numbered_list | @6 explicit_block | literal_block
    | @0 indented | @0 opaque;

// The last block of a file without a final newline.
unended_block = (unended_title
    | (paragraph | bullet_list | ("#." space line continuation)+)? unended_line
    | unended_list
    | explicit* unended_explicit
    | (line | bullet_list | numbered_list | explicit_block | indented)? r"([ \t]+[^ \t\r\n]+)+"
    | opaque_text) r"[ \t]*";
unended_list = items:numbered_items n:number "." space inline_text where {
    let numbers = [int(number) for number in items..number];
    when count(numbers) > 1 or int(n) == numbers[0] + 1;
    /// Each item of a list has the number after that of the item before it.
    require consecutive_numbers: int(n) == numbers[count(numbers) - 1] + 1;
};
unended_explicit = ".. _" new_label ":" body | repeated_label | anonymous_label
    | ".. [" (new_footnote | r"[#*]") "]" space inline_text
    | ".. |" new_substitution "|" replacement_text
    | comment_text;
unended_line = inline_text where { when not matches(self, r"\.\.( .*)?") and not is_rule(self); };

// Titles

title = t:heading line_end where {
    let current = current_level(section);
    let level = level_of(t.style, styles);
    /// A section is at most one level below the one before it. Styles take their levels in order of first use.
    require title_level_consistent: level <= current + 1;
    // A reference to two titles of one name would be ambiguous.
    prefer t.key not in local(targets);
    declare styles[t.style] = level;
    declare section["level"] = level;
    declare targets[t.key];
};
unended_title = t:heading where {
    /// A section is at most one level below the one before it. Styles take their levels in order of first use.
    require title_level_consistent: level_of(t.style, styles) <= current_level(section) + 1;
    declare targets[t.key];
};
fn current_level(section: names(int)) -> int = if "level" in section then section["level"] else 0;
fn level_of(style: text, styles: names(int)) -> int = if style in styles then styles[style] else count(styles) + 1;

heading =
      @3 words:title_text line_end under:rule where {
        // A short line that does not cover the text above it is more text.
        when len(under) >= min(4, width(words));
        /// The underline is at least as long as the title.
        require underline_covers_title: len(under) >= width(words);
        prefer len(under) <= width(words) + 2;
        let style = under[0:1];
        let key = name_of(words);
    }
    | over:rule line_end words:title_text line_end under:rule where {
        /// The overline is at least as long as the title.
        require overline_covers_title: len(over) >= width(words);
        /// The overline and the underline are the same.
        require overline_matches_underline: under == over;
        let style = over[0:2];
        let key = name_of(words);
    };

title_text = @0 r"[ -/:-@\[-`{-~]*[^\t\r\n -/:-@\[-`{-~]([^\r\n]*[^ \t\r\n])?" | r"[A-Z][a-z]{4,8}( [a-z]{2,8}){0,2}";
// Any one punctuation character, repeated.
rule = @0 marks:r"[!-/:-@\[-`{-~]+" where { when is_repeated(marks); }
    | r"={4,30}|-{4,30}|~{4,30}|\^{4,30}";
fn is_repeated(x: text) -> bool = x[1:] == x[0:len(x) - 1];

// Paragraphs and lists

paragraph = first:line more:line* where {
    when not first.has_marker;
    when count(more) == 0 or not is_rule(more[0]) and not is_underline(more[0], first);
    when not is_rule(first) or count(more) == 0;
};
fn is_rule(l: text) -> bool = matches(l, r"[!-/:-@\[-`{-~]{4,}\s*") and is_repeated(words_of(l)[0]);
fn is_underline(l: text, above: text) -> bool =
    matches(l, r"[!-/:-@\[-`{-~]+\s*") and is_repeated(words_of(l)[0]) and len(words_of(l)[0]) >= width(join(words_of(above), " "));

// A line with a marker starts something other than a paragraph.
line = first_word (space inline)* full_stop "\n" where { let has_marker = false; }
    | @0 inline_text line_end where { let has_marker = matches(self, r"(\.\.|[*+\-]|[0-9]+\.|#\.)([ \t][^\n]*)?\r?\n"); };
inline_text = inline (space inline)*;
first_word = r"[A-Z][a-z]{2,8}";
full_stop = "." | "";
space = @0 r"[ \t]+" | " ";

bullet_list = bullet_item["*"]+ | bullet_item["-"]+ | @0 bullet_item["+"]+;
bullet_item[mark: text] = m:r"[*+\-]" space line continuation where { when m == mark; };
continuation = "" | @0 (r"[ \t]+" line)+;

numbered_list = @4 numbered_items | @1 ("#." space line continuation)+;
numbered_items = n:(@12 "1" | number) "." space line continuation (@5 second_item[int(n) + 1] | "");
// A wrong second number is syntax: the lines are then no list at all.
second_item[expected: int] = n:number "." space line continuation later_items[expected + 1] where { when int(n) == expected; };
later_items[expected: int] = ""
    | n:number "." space line continuation later_items[int(n) + 1] where {
        /// Each item of a list has the number after that of the item before it.
        require consecutive_numbers: int(n) == expected;
    };
number = @0 r"[0-9]+" | r"[1-9][0-9]?";

literal_block = first_word "::\n\n" r"(    [a-z*`_|(][a-z =*`_|()]{0,20}[a-z)]\n){1,3}";

// Block quotes, and the later paragraphs of list items, definitions and fields, are not looked into.
indented = r"(:[^:`\n]+: [^\n]*\n)*([^ \t\r\n\u{feff}.][^\n]*\n)?([ \t]+[^ \t\r\n][^\n]*\n)+([^ \t\r\n.][^\n]*\n([ \t]+[^ \t\r\n][^\n]*\n)*)*";

// Nor are doctest blocks, grid tables and simple tables.
opaque = opaque_text line_end;
opaque_text = r"(>>>|\+-[\-+]*\+|=+ +=+)(([ \t]+|[ \t]*\r?\n[ \t]*)[^ \t\r\n]+)*";

// Inline markup

inline = @12 word | @5 markup | @0 before markup after? | @0 markup after;
// What may touch markup on either side.
before = r#"[(\["'<]+"#;
after = r#"[.,;:!?)\]}"'>/\\\-’”»—–…][^ \t\r\n]*"#;

word = r"[a-z]{2,8}" | @0 other_word;
// It does not start like markup, and does not end like a reference.
other_word = r#"[(\["'<]*([^ \t\r\n\u{feff}`*|(\["'<][^ \t\r\n]*)?"# where {
    when len(self) > 0 and not matches(self, r##"[(\["'<]*(\[#)?[A-Za-z0-9][A-Za-z0-9._+\-]*\]?_[.,;:!?)]*"##);
}
    | r"[*|]+"
    // A mark between quotes or brackets starts nothing.
    | r#"[(\["']*("[*|`]+"|'[*|`]+'|\([*|`]+\)|\[[*|`]+\])[^ \t\r\n]*"#;

markup = @3 emphasis | @1 inline_literal | @1 role | @1 link | @5 reference | @2 footnote_reference | @2 substitution_reference
    | @0 inline_target;

emphasis = open:r"\*\*?" phrase close:(r"\*\*?" | "") where {
    /// Emphasis ends with as many stars as it starts with.
    require emphasis_closed: starts_with(close, open);
    prefer close == open or close == "";
}
    // It runs to the first stars that can end it, over lines and over other markup.
    | @0 open:r"\*\*?" inside:r"[^ \r\n*]([^\n]|\n[^ \r\n*+\-#0-9]|\n +[^ \r\n])*" close:r"\*\*?" where {
        when close == open and not ends_with(inside, " ") and not has_end(inside, len(open));
    };
fn has_end(t: text, stars: int) -> bool =
    if stars == 1 then matches(t, r#"(?s).*[^ \n]\*[ \r\n.,;:!?)\]"'>/\\\-].*"#)
    else matches(t, r#"(?s).*[^ \n]\*\*[ \r\n.,;:!?)\]"'>/\\\-].*"#);
phrase = @0 r"[^ \r\n*]([^*\n]*(\n *[^ \r\n*][^*\n]*)?[^ \r\n*])?" | r"[a-z]{2,8}( [a-z]{2,8})?";

inline_literal = @0 r"``[^ \r\n]([^`\n]|`[^`\n]|`?\n *[^ \r\n`])*`?``" | r"``[a-z]{1,6}([*_(=][a-z)]{1,4})?``";
role = @0 r"(:[A-Za-z0-9:._+\-]+:)?`[^ \r\n`]([^`\n]|\n *[^ \r\n`])*`(:[A-Za-z0-9:._+\-]+:)?"
    | r":(emphasis|strong|literal|sub|sup):`[a-z]{2,8}`";

link = @0 r"`[^`<]*<[^`>]+>`__|`[^`<]+`__"
    // With one underscore, its text is a name that references can use.
    | @0 "`" n:r"[^`<]*" r"<[^`>]+>`_" where { declare targets[name_of(n)]; }
    | r"`[a-z]{3,8} <https://example\.org/[a-z]{1,8}>`__";

inline_target = "_`" n:wrapped_name "`" where { declare targets[name_of(n)]; };

reference =
      @2 n:simple_name "_" where {
        /// A reference names a label or a section title.
        require reference_defined: lower(n) in targets;
    }
    | "`" n:phrase_name "`_" where {
        /// A reference names a label or a section title.
        require reference_defined: lower(n) in targets;
    }
    | @0 "`" n:wrapped_name "`_" where {
        when name_of(n) != lower(n);
        /// A reference names a label or a section title.
        require reference_defined: name_of(n) in targets;
    };

// Names ignore case and backquotes, and any white space in them is one space.
fn name_of(x: text) -> text = lower(if matches(x, r"[^\s`]+( [^\s`]+)*") then x else join(words_of(join(split(x, "`"))), " "));
fn words_of(x: text) -> [text] =
    [w for w in split(join(split(join(split(join(split(x, "\r"), " "), "\n"), " "), "\t"), " "), " ") if w != ""];

footnote_reference = "[" n:footnote_name "]_" where {
    /// A footnote or a citation that is referred to is defined.
    require footnote_defined: lower(n) in footnotes;
};

substitution_reference = "|" n:substitution_name "|" (@0 r"__?" | "") where {
    /// A substitution that is used is defined.
    require substitution_defined: lower(n) in substitutions;
};

simple_name = @0 r"[A-Za-z0-9]+([._+\-][A-Za-z0-9]+)*" | r"[a-z]{3,7}(-[a-z0-9]{1,4})?";
phrase_name = @0 r"[^\s`<]+( [^\s`<]+)*" | r"[a-z]{3,9}( [a-z]{2,8}){0,2}";
wrapped_name = r"[^\s`<]+(([ \t]+|[ \t]*\r?\n[ \t]*)[^\s`<]+)*";
substitution_name = @0 r"[^ \r\n|]([^\n|]*[^ \r\n|])?" | r"[a-z]{3,7}( [a-z]{2,5})?";
footnote_name = @0 r"#?[A-Za-z0-9]+([._\-][A-Za-z0-9]+)*" | r"[1-9][0-9]?" | r"#fn[a-z]{1,3}" | r"[a-z]{3,5}[0-9]{4}";

// Explicit markup

explicit_block = explicit+;
explicit = @4 label | @3 footnote | @3 substitution | directive | comment;

// The rest of a line, and the indented lines after it.
body = r"(([ \t]+|[ \t]*\r?\n[ \t]+)[^ \t\r\n]+)*";

label = ".. _" n:new_label ":" address:label_target line_end where { declare addresses[name_of(n)] = text(address); }
    | @0 (repeated_label | anonymous_label) line_end;
// A label may be given again with the same address.
repeated_label = ".. _" n:r"`[^`\r\n]+`|[^\s:`_][^\r\n:`]*" ":" address:body where {
    when name_of(n) in addresses and count(words_of(address)) > 0 and words_of(address) == words_of(addresses[name_of(n)]);
};
new_label = n:label_name where {
    /// No other label, footnote or citation has the same name.
    require label_unique: lower(n) not in labels;
    declare labels[lower(n)];
    declare targets[lower(n)];
}
    | @0 n:r"`[^`\r\n]+`|[^\s:`_][^\r\n:`]*" where {
        when name_of(n) != lower(n);
        /// No other label, footnote or citation has the same name.
        require label_unique: name_of(n) not in labels;
        declare labels[name_of(n)];
        declare targets[name_of(n)];
    };
label_name = @0 r"[^\s:`_][^\s:`]*( [^\s:`]+)*" | r"[a-z]{3,7}(-[a-z0-9]{1,4}| [a-z]{2,6})?";
label_target = @0 body | @2 r" https://example\.org/[a-z]{8}" | "";
anonymous_label = r"\.\. __:|__" body;

footnote = ".. [" n:new_footnote "]" space line continuation | @0 r"\.\. \[[#*]\]" space line continuation;
new_footnote = n:footnote_name where {
    // The name of `[#note]` is `note`, which a label can have too.
    let name = if starts_with(n, "#") then lower(n)[1:] else lower(n);
    /// No other footnote, citation or label has the same name.
    require footnote_unique: name not in labels;
    declare labels[name];
    declare footnotes[lower(n)];
};

substitution = ".. |" n:new_substitution "|" replacement;
new_substitution = n:substitution_name where {
    /// A substitution is defined only once.
    require substitution_unique: lower(n) not in local(substitutions);
    declare substitutions[lower(n)];
};
replacement = @0 replacement_text line_end | r" replace:: [a-z]{2,8}( [a-z]{2,8}){0,2}\n";
replacement_text = r"(\r?\n)? +[a-z\-]+::" body;

directive = ".. " r"note|warning|tip|important" ":: " line | @0 r"\.\. +[A-Za-z:\-]+::" body line_end;

comment = @0 comment_text line_end | r"\.\. [A-Z][a-z]{2,8}( [a-z]{2,8}){0,4}\n";
comment_text = r"\.\.(( +[^ \t\r\n_\[|]|[ \t]*\r?\n[ \t]+[^ \t\r\n])[^ \t\r\n]*(([ \t]+|[ \t]*\r?\n[ \t]+)[^ \t\r\n]+)*)?";

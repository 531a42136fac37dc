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
// The level of each style of title, in order of first use, and under "level" that of the current section.
names styles: int;
names section: int;

start = (@0 r"\n+" | "") (block gap | @0 title)* (block | @0 block gap | @0 line* unended_line);
unended_line = r"[A-Za-z][^\n]*";

gap = @0 r"([ ]*\n)+" | "\n";

block = @4 title | @8 paragraph | @2 bullet_list | @3 numbered_list | @6 explicit_block | literal_block
    | @0 indented;

// Titles

title = t:heading where {
    let current = if "level" in section then section["level"] else 0;
    let level = if t.style in styles then styles[t.style] else count(styles) + 1;
    /// A section is at most one level below the one before it. Styles take their levels in order of first use.
    require title_level_consistent: level <= current + 1;
    // A reference to two titles of one name would be ambiguous.
    prefer t.key not in local(targets);
    declare styles[t.style] = level;
    declare section["level"] = level;
    declare targets[t.key];
};

heading =
    @3 words:title_text "\n" under:rule "\n" where {
        /// The underline is at least as long as the title.
        require underline_covers_title: len(under) >= width(words);
        prefer len(under) <= width(words) + 2;
        let style = under[0:1];
        let key = lower(words);
    }
    | over:rule "\n" words:title_text "\n" under:rule "\n" where {
        /// The overline is at least as long as the title.
        require overline_covers_title: len(over) >= width(words);
        /// The overline and the underline are the same.
        require overline_matches_underline: under == over;
        let style = over[0:2];
        let key = lower(words);
    };

title_text = @0 r"[ -/:-@\[-`{-~]*[^\n -/:-@\[-`{-~][^\n]*" | r"[A-Z][a-z]{4,8}( [a-z]{2,8}){0,2}";
rule = @0 r#"={3,}|-{3,}|~{3,}|\^{3,}|\*{3,}|\+{3,}|"{3,}|'{3,}|`{3,}|_{3,}|\.{3,}|:{3,}|\x23{3,}"#
     | r"={4,30}|-{4,30}|~{4,30}|\^{4,30}";

// Paragraphs and lists

paragraph = first:line more:line* where {
    when not first.has_marker;
    when forall l in more: not is_rule(l);
    when not is_rule(first) or count(more) == 0;
};
fn is_rule(l: text) -> bool = matches(l, r#"(={3,}|-{3,}|~{3,}|\^{3,}|\*{3,}|\+{3,}|"{3,}|'{3,}|`{3,}|_{3,}|\.{3,}|:{3,}|\x23{3,})\n"#);

// A line with a marker starts something other than a paragraph.
line = first_word (space inline)* full_stop "\n" where { let has_marker = false; }
    | @0 inline (space inline)* r" *\n" where { let has_marker = matches(self, r"(\.\.|[*+\-]|[0-9]+\.|#\.)( [^\n]*)?\n"); };
first_word = r"[A-Z][a-z]{2,8}";
full_stop = "." | "";
space = @0 r" +" | " ";

bullet_list = bullet_item["*"]+ | bullet_item["-"]+ | @0 bullet_item["+"]+;
bullet_item[mark: text] = m:r"[*+\-]" space line continuation where { when m == mark; };
continuation = "" | @0 (r" +" line)+;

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

// Block quotes, and the later paragraphs of list items and definitions, are not looked into.
indented = r"([^ \n.][^\n]*\n)?([ \t]+[^ \t\n][^\n]*\n)+([^ \n.][^\n]*\n([ \t]+[^ \t\n][^\n]*\n)*)*";

// Inline markup

inline = @12 word | @5 markup | @0 r#"[(\["'<]+"# markup after? | @0 markup after;
after = r#"[.,;:!?)\]"'>/\\\-][^ \n]*"#;

word = r"[a-z]{2,8}" | @0 other_word;
// It does not start like markup, and does not end like a reference.
other_word = r#"[(\["'<]*([^ \n`*|(\["'<][^ \n]*)?"# where {
        when len(self) > 0 and not matches(self, r#"[(\["'<]*[A-Za-z0-9][A-Za-z0-9._+\-]*\]?_[.,;:!?)]*"#);
    }
    | r"[*|]+";

markup = @3 emphasis | @1 inline_literal | @1 role | @1 link | @5 reference | @2 footnote_reference | @2 substitution_reference;

emphasis = open:r"\*\*?" phrase close:(r"\*\*?" | "") where {
        /// Emphasis ends with as many stars as it starts with.
        require emphasis_closed: starts_with(close, open);
        prefer close == open or close == "";
    }
    // It runs to the first stars that can end it, over lines and over other markup.
    | @0 open:r"\*\*?" inside:r"[^ \n*]([^\n]|\n[^ \n*+\-#0-9]|\n +[^ \n])*" close:r"\*\*?" where {
        when close == open and not ends_with(inside, " ") and not has_end(inside, len(open));
    };
fn has_end(t: text, stars: int) -> bool =
    if stars == 1 then matches(t, r#"(?s).*[^ \n]\*[ \n.,;:!?)\]"'>/\\\-].*"#)
    else matches(t, r#"(?s).*[^ \n]\*\*[ \n.,;:!?)\]"'>/\\\-].*"#);
phrase = @0 r"[^ \n*]([^*\n]*(\n *[^ \n*][^*\n]*)?[^ \n*])?" | r"[a-z]{2,8}( [a-z]{2,8})?";

inline_literal = @0 r"``[^ \n]([^`\n]|`[^`\n]|\n *[^ \n`])*``" | r"``[a-z]{1,6}([*_(=][a-z)]{1,4})?``";
role = @0 r"(:[A-Za-z:.\-]+:)?`[^ \n`]([^`\n]|\n *[^ \n`])*`" | r":(emphasis|strong|literal|sub|sup):`[a-z]{2,8}`";
link = @0 r"`[^`<]*<[^`>]+>`__?|`[^`<]+`__" | r"`[a-z]{3,8} <https://example\.org/[a-z]{1,8}>`__";

reference =
    @2 n:simple_name "_" where {
        /// A reference names a label or a section title.
        require reference_defined: lower(n) in targets;
    }
    | "`" n:phrase_name "`_" where {
        /// A reference names a label or a section title.
        require reference_defined: lower(n) in targets;
    };

footnote_reference = "[" n:footnote_name "]_" where {
    /// A footnote or a citation that is referred to is defined.
    require footnote_defined: lower(n) in footnotes;
};

substitution_reference = "|" n:substitution_name "|" (@0 r"__?" | "") where {
    /// A substitution that is used is defined.
    require substitution_defined: lower(n) in substitutions;
};

simple_name = @0 r"[A-Za-z0-9]+([._+\-][A-Za-z0-9]+)*" | r"[a-z]{3,7}(-[a-z0-9]{1,4})?";
phrase_name = @0 r"[^ \n`<]([^`<\n]*[^ \n`<])?" | r"[a-z]{3,9}( [a-z]{2,8}){0,2}";
substitution_name = @0 r"[^ \n|]([^\n|]*[^ \n|])?" | r"[a-z]{3,7}( [a-z]{2,5})?";
footnote_name = @0 r"#?[A-Za-z0-9]+([._\-][A-Za-z0-9]+)*" | r"[1-9][0-9]?" | r"#fn[a-z]{1,3}" | r"[a-z]{3,5}[0-9]{4}";

// Explicit markup

explicit_block = explicit+;
explicit = @4 label | @3 footnote | @3 substitution | directive | comment;

label = ".. _" n:label_name ":" (@0 r"( [^\n]*)?(\n +[^ \n][^\n]*)*" | @2 r" https://example\.org/[a-z]{8}" | "") "\n" where {
    /// No other label, footnote or citation has the same name.
    require label_unique: lower(n) not in labels;
    declare labels[lower(n)];
    declare targets[lower(n)];
};
label_name = @0 r"[^ \n:`_][^\n:`]*" | r"[a-z]{3,7}(-[a-z0-9]{1,4}| [a-z]{2,6})?";

footnote = ".. [" n:footnote_name "]" space line continuation where {
    // The name of `[#note]` is `note`, which a label can have too.
    let name = if starts_with(n, "#") then lower(n)[1:] else lower(n);
    /// No other footnote, citation or label has the same name.
    require footnote_unique: name not in labels;
    declare labels[name];
    declare footnotes[lower(n)];
};

substitution = ".. |" n:substitution_name "|" replacement where {
    /// A substitution is defined only once.
    require substitution_unique: lower(n) not in local(substitutions);
    declare substitutions[lower(n)];
};
replacement = @0 r" +[a-z\-]+::[^\n]*\n( +[^ \n][^\n]*\n)*" | r" replace:: [a-z]{2,8}( [a-z]{2,8}){0,2}\n";

directive = ".. " r"note|warning|tip|important" ":: " line
    | @0 r"\.\. +[A-Za-z:\-]+::( [^\n]*)?\n( +[^ \n][^\n]*\n)*";

comment = @0 r"\.\.( +[^ \n_\[|][^\n]*)?\n( +[^ \n][^\n]*\n)*" | r"\.\. [A-Z][a-z]{2,8}( [a-z]{2,8}){0,4}\n";

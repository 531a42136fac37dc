// The assertions that `specgen infer` tries. Each input of this spec is one template, `name: condition`.
// To extend it, `use std.assertions;`, write `start = assertion | your_own;`, and pass `--assertions`.
//
// A hole such as `$value` is filled with each term of that sort which the labels of a rule offer.
// `$value2` is another such term, and in a name a hole stands for the term's own name. `#` is a
// constant that the samples decide. docs/infer.md lists the sorts.

start = assertion;

assertion = relation | bound | membership | checksum | logic | naming | list;

// Two terms.
relation = "$value-matches-$size: $value == $size" offset
    | "$value-matches-$value2: $value == $value2" offset
    | "$size-matches-$size2: $size == $size2" offset
    | "$value-is-position: $value == $offset" offset
    | "$value-scales-$size: $size == # * $value"
    | "$value-scales-$size: $value == # * $size"
    | "$value-scales-$value2: $value == # * $value2"
    | "$value-at-most-$value2: $value <= $value2"
    | "$value-below-$value2: $value < $value2"
    | "$value-within-$size: $value <= $size" offset
    | "$size-within-$value: $size <= $value"
    | "$size-within-$size2: $size <= $size2"
    | "$value-is-total: $value == $value2 + $value3"
    | "$value-is-total: $value == $size + $size2" offset
    | "$value-is-product: $value == $value2 * $value3"
    | "$value-is-product: $value2 * $value3 == # * $value"
    | "$size-multiple-of-$value: $size % $value == 0"
    | "$value-differs-from-$value2: $value != $value2"
    | "$text-differs-from-$text2: $text != $text2"
    | "$text-before-$text2: text($text) " ("<" | "<=") " text($text2)"
    | "$value-fits-$computed: $value " ("==" | "<=" | ">=") " $computed"
    | "$size-fits-$computed: $size " ("==" | "<=" | ">=") " $computed"
    | "$text2-matches-$text: $text2 == $text";
offset = "" | " + #";

// One term and a constant, always or in one case.
bound = "$value-fixed: $value == #"
    | "$value-min: $value >= #"
    | "$value-max: $value <= #"
    | "$value-positive: $value > 0"
    | "$value-aligned: $value % # == 0"
    | "$value-check: $value % " ("7" | "9" | "10" | "11" | "97") " == #"
    | "$size-fixed: $size == #"
    | "$size-min: $size >= #"
    | "$size-max: $size <= #"
    | "$size-not-empty: $size > 0"
    | "$size-aligned: $size % # == 0"
    | "$value-when-$case: $case implies $value " ("==" | "<=" | ">=") " #"
    | "$size-when-$case: $case implies $size == #"
    | "$value-when-$case: $case implies $value == $value2";

membership = "$value-known: $value in #numbers"
    | "$value-allowed: $value not in #numbers"
    | "$value-allowed: $value in $numbers"
    | "$value-when-$case: $case implies $value in #numbers"
    | "$text-known: $text in #texts"
    | "$text-allowed: $text not in #texts"
    | r#"\$bytes-zero: matches\(\$bytes, rb"\\x00\*"\)"#;

checksum = "$value-checksum: $value == " (
    "crc32($span)" | "adler32($span)" | "sum(bytes($span))" offset
    | ("sum(bytes($span))" | "-sum(bytes($span))") " % " ("256" | "65536")
);

logic = "$flag: $flag"
    | "not-$flag: not $flag"
    | "$case-or-$case2: $case or $case2"
    | "$case-needs-$case2: $case implies $case2"
    | "$case-excludes-$case2: not ($case and $case2)"
    | "inside-$place: $place"
    | "outside-$place: not $place";

// With the spec's own namespaces.
naming = "$text-declared: $text in $names" | "$text-unique: $text not in $names";

// `$items.value{$x}` is a value of the items of the list `$items`, taken of `$x`.
list = "$items.value-min: forall $x in $items: $items.value{$x} >= #"
    | "$items.value-max: forall $x in $items: $items.value{$x} <= #"
    | "$items.size-match: forall $x in $items: $items.size{$x} == " ("$size" | "$value" | "$items.size{$items[0]}")
    | "$items.value-within-$value: forall $x in $items: $items.value{$x} " ("<" | "<=") " $value"
    | "$items.value-within-$size: forall $x in $items: $items.value{$x} < $size"
    | "$items.text-match: forall $x in $items: $items.text{$x} == $text"
    | "$items.text-unique: distinct([text($items.text{$x}) for $x in $items])"
    | "$items.value-unique: distinct([$items.value{$x} for $x in $items])"
    | "$value-is-sum-of-$items.value: sum([$items.value{$x} for $x in $items]) == $value"
    | "$items.value-sum-fixed: sum([$items.value{$x} for $x in $items]) == #"
    | "$items.value-starts: count($items) > 0 implies $items.value{$items[0]} == #"
    | "$items.size-total: sum([$items.size{$x} for $x in $items]) == $value"
    | "$items.value-ordered: forall $i in range(count($items) - 1): $items.value{$items[$i]} "
        ("<" | "<=" | ">" | ">=") " $items.value{$items[$i + 1]}"
    | "$items.value-consecutive: forall $i in range(count($items) - 1): $items.value{$items[$i + 1]} == $items.value{$items[$i]} + #"
    | "$text-listed: exists $x in $items: $items.text{$x} == $text"
    | "$value-listed: exists $x in $items: $items.value{$x} == $value"
    | "$items.text-declared: forall $x in $items: exists $y in $items2: $items2.text{$y} == $items.text{$x}" earlier
    | "$items.value-declared: forall $x in $items: exists $y in $items2: $items2.value{$y} == $items.value{$x}" earlier;
earlier = "" | " and offset($y) < offset($x)";

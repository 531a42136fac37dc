// Bencoded data, as in torrent files: a dictionary of integers, strings, lists and dictionaries.
start = dictionary;

value = number | string | list | dictionary;

number = "i" n:r"-?[0-9]+" "e" where {
    require canonical_integer: text(n) == digits(int(n));
};

string = size:r"0|[1-9][0-9]*" ":" content:r"[A-Z./_]*" where {
    require string_length: int(size) == len(content);
};

list = "l" value* "e";

dictionary = "d" entries:entry* "e" where {
    require keys_sorted: forall i in range(count(entries) - 1): text(entries[i].key.content) < text(entries[i + 1].key.content);
};

entry = key:string value;

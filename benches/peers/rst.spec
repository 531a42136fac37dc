names labels: () hoisted;

start = block+;
block = title | paragraph | label | enumeration;
title = words:words "\n" underline:r"====+" "\n\n" where {
    require long_underline: len(underline) >= len(words);
};
paragraph = words (" " reference)? "\n\n";
reference = name:word "_" where { require label_exists: name in labels; };
label = ".. _" name:word ":\n\n" words "\n\n" where {
    require label_once: name not in local(labels);
    declare labels[name];
};
enumeration = ("#. " words "\n")+ "\n";
words = word (" " word)*;
word = r"[a-z]+";

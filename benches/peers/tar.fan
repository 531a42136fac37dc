<start> ::= <entry>+ <end>
<entry> ::= <name> <numbers> <size> <time> <checksum> "\x00 " <rest> <content> <padding>
<name> ::= r"[a-z]{1,20}\x00{80,99}" := "".join(random.choices("abcdefghijklmnopqrstuvwxyz", k=random.randint(1, 20))).ljust(100, "\x00")
<numbers> ::= r"0000[0-7]{3}\x00(000[0-7]{4}\x00){2}"
<size> ::= r"[0-7]{11}"
<time> ::= r"\x00[0-7]{11}\x00"
<checksum> ::= r"[0-7]{6}"
<rest> ::= r"0\x00{100}ustar\x0000\x00{247}"
<content> ::= r"[a-z]*"
<padding> ::= r"\x00{0,511}"
<end> ::= r"\x00{1024}"

import random

def checksum(*fields):
    return "%06o" % (sum("".join(map(str, fields)).encode()) + 256)

where forall <e> in <entry>: <e>.<size> == "%011o" % len(str(<e>.<content>))
where forall <e> in <entry>: <e>.<padding> == "\x00" * (-len(str(<e>.<content>)) % 512)
where forall <e> in <entry>: <e>.<checksum> == checksum(<e>.<name>, <e>.<numbers>, <e>.<size>, <e>.<time>, <e>.<rest>)

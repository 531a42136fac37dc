grammar G;
options { caseInsensitive = true; }
tokens { INDENT }
@header { import x; }
file: (xs+=item | 'if' ~(';' | NAME) | INDENT .)* ';' EOF;
item[int n] returns [int v]: <assoc=right> item '^' item # Power | {ok()}? NAME # Plain | ( options {} : TEXT | NEST)+? # Quoted;
IF: 'if';
NAME: [\p{L}_] (DIGIT | 'a'..'z')*;
TEXT: '"' ('\\"' | .)*? '"';
CHAR: '\'' ~(['\u0000-\u{1f}] | DIGIT) '\'' -> type(TEXT);
NEST: '(' (NEST | ~[()])* ')';
fragment DIGIT: [0-9];
COMMENT: '/*' .*? ('*/' | EOF) -> channel(HIDDEN);
WS: [ \n]+ -> skip;

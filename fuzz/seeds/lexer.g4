lexer grammar L;
channels { C }
A: 'a' B? -> pushMode(M), more;
mode M;
B options { caseInsensitive = false; }: ~'b' .+? 'c' | '//' ~[\n]* ('\n' | EOF);

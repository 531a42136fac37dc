// A chess position in Forsyth-Edwards Notation.
use std.numbers;

fn squares(c: int) -> int = if 49 <= c <= 56 then c - 48 else 1;
fn occurrences(s: text, piece: text) -> int = count(split(s, piece)) - 1;

start = b:board " " ("w" | "b") " " r"-|K?Q?k?q|K?Q?k|K?Q|K" " " r"-|[a-h][36]" " " clock:natural " " move:r"[1-9][0-9]*" "\n" where {
    require one_king_each: occurrences(b, "K") == 1 and occurrences(b, "k") == 1;
    require fifty_moves: int(clock) <= 100;
};

board = ranks:rank ("/" ranks:rank){7} where {
    require no_pawn_on_edge: not contains(lower(ranks[0]), "p") and not contains(lower(ranks[7]), "p");
};

rank = r"[pnbrqkPNBRQK1-8]{1,8}" where {
    require eight_squares: sum([squares(c) for c in bytes(self)]) == 8;
    require gaps_merged: not matches(self, r".*[1-8][1-8].*");
};

// A 4x4 Sudoku: the puzzle, a blank line, and its solution.
start = puzzle:puzzle "\n" solution:grid where {
    /// Each given is kept in the solution.
    require givens_kept: forall r in range(4): forall c in range(4):
        puzzle.rows[r].cells[c] == "." or text(puzzle.rows[r].cells[c]) == text(solution.rows[r].cells[c]);
    /// No puzzle with fewer than four givens has a single solution.
    require enough_givens: count([c for c in puzzle..clue if c != "."]) >= 4;
};

puzzle = rows:puzzle_row{4};
puzzle_row = cells:clue{4} "\n";
clue = r"[1-4.]";

grid = rows:row{4} where {
    require columns_differ: forall c in range(4): distinct([int(r.cells[c]) for r in rows]);
    require boxes_differ: forall b in range(4):
        distinct([int(rows[b / 2 * 2 + i / 2].cells[b % 2 * 2 + i % 2]) for i in range(4)]);
};

row = cells:cell{4} "\n" where {
    require row_differs: distinct([int(c) for c in cells]);
};

cell = r"[1-4]";

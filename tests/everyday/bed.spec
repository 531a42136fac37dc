// BED12 (GA4GH BED v1), tab-separated.
start = comment* feature+;
comment = "#" r"[ -~]*" "\n";

feature = chrom:r"chr([1-9]|1[0-9]|2[0-2]|X|Y|M)" "\t" from:number "\t" to:number "\t"
    name:r"[A-Za-z0-9_.]{1,20}" "\t" score:number "\t" strand:r"[-+.]" "\t"
    thick_from:number "\t" thick_to:number "\t" color "\t"
    blocks:number "\t" sizes:list "\t" starts:list "\n" where {
    let n = count(starts.items);
    require ordered: int(from) <= int(to);
    require score_range: int(score) <= 1000;
    require thick_inside: int(from) <= int(thick_from) <= int(thick_to) <= int(to);
    require block_count: int(blocks) == count(sizes.items) and int(blocks) == n;
    require first_block_at_start: int(starts.items[0]) == 0;
    require last_block_at_end: int(from) + int(starts.items[n - 1]) + int(sizes.items[n - 1]) == int(to);
    require blocks_disjoint: forall i in range(n - 1):
        int(starts.items[i]) + int(sizes.items[i]) <= int(starts.items[i + 1]);
};

color = "0" | r:number "," g:number "," b:number where {
    require rgb_range: int(r) <= 255 and int(g) <= 255 and int(b) <= 255;
};

list = items:number ("," items:number)* ","?;
number = r"0|[1-9][0-9]{0,8}";

// The command line of a backup tool, with required, exclusive and dependent options.
start = "backup" (" " options:option)* (" " files:file)+ "\n" where {
    let flags = [text(o.flag) for o in options];
    require option_once: distinct([f for f in flags if f != "--exclude"]);
    require output_required: "--output" in flags;
    require quiet_or_verbose: not ("--quiet" in flags and "--verbose" in flags);
    require level_needs_compress: "--level" in flags implies "--compress" in flags;
    require output_extension: forall o in options: o.flag == "--output" implies ends_with(o.path, if "--compress" in flags then ".tar.gz" else ".tar");
};

option = flag:("--quiet" | "--verbose" | "--compress")
    | flag:"--output" "=" path:file
    | flag:"--exclude" "=" r"\*\.[a-z]{1,3}"
    | flag:"--level" "=" n:r"[0-9]+" where { require level_range: 1 <= int(n) <= 9; };

file = r"[a-z][a-z0-9_./]*";

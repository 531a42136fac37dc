// POSIX ustar archives: files, directories, links and devices, with sizes, padding and checksums.
// The headers of pax, GNU tar and Unix V7 are accepted too.

use std.binary;

set extension = "tar";
set size = 5000;

// The paths of the members so far.
names paths: ();
// Under "next", whether an extension header holds the link name of the next member.
names long_link: bool;

start = (members:member+ | @0 "") end:rb"\x00*" where {
    /// Two blocks of zeros end the archive.
    require end_marker: len(end) >= 1024;
    /// The archive is a whole number of 512-byte blocks.
    require whole_blocks: len(end) % 512 == 0;
    prefer len(end) <= 2048;
};

// A header of 512 bytes, then the data, padded to whole blocks.
member =
    name:path_field mode:mode uid:id gid:id
    size_start:blanks size:(@0 r"[0-7]{1,10}" | r"[0-7]{11}") size_end:size_end mtime:time
    checksum_start:blanks checksum:(@0 r"[0-7]{1,5}|[0-7]{7}" | r"[0-7]{6}") checksum_end:checksum_end
    kind:kind rest:ustar_fields sparse_map[rest.is_extended] data:data padding:padding[-len(data) % 512]
    where {
        when len(size_start) + len(size) + len(size_end) == 12;
        when len(checksum_start) + len(checksum) + len(checksum_end) == 8;
        /// A member has a name.
        require name_not_empty: len(name.value) > 0;
        /// The size field is the length of the data.
        require size_matches: int(size, 8) == len(data);
        /// Only files have data: directories, links, devices and FIFOs have none.
        require only_files_have_data: kind.has_data or len(data) == 0;
        /// The checksum is the sum of the header's bytes, with its own field read as eight spaces.
        require header_checksum: int(checksum, 8) ==
            sum(bytes(name ++ mode ++ uid ++ gid ++ size_start ++ size ++ size_end ++ mtime ++ kind ++ rest)) + 8 * 32;

        declare paths[if rest.directory == "" then text(name.value) else rest.directory ++ "/" ++ name.value];
        // GNU tar puts a long link name in a `K` member, and a long name in an `L` member after that.
        declare long_link["next"] = kind[0:1] == "K" or (kind[0:1] == "x" and contains(data, " linkpath="))
            if kind[0:1] != "L";
    };

@size(400) data = @2 r"([a-z]{1,9}[ \n])*" | rb"[\x00-\xff]*";

padding[n: int] = fill:(@30 "\0" | rb"[\x01-\xff]"){n} where {
    /// The last block of the data is filled up with zeros.
    require zero_padding: matches(fill, rb"\x00*");
};

// The type flag, and the link name that follows it.
kind =
      @10 (@9 "0" | "\0" | "7") no_link where { let has_data = true; }
    | @2 "1" target:path_field where {
        /// A hard link names an earlier member.
        require hard_link_target_exists: target.value in paths;
        let has_data = false;
    }
    | @0 "1" path_field where { when "next" in long_link and long_link["next"]; let has_data = false; }
    | @2 "2" target:path_field where {
        /// A symbolic link has a target.
        require symlink_has_target: len(target.value) > 0;
        let has_data = false;
    }
    // A directory; a character device, a block device or a FIFO.
    | @4 (@3 "5" | r"[346]") no_link where { let has_data = false; }
    // The extension headers of pax and GNU tar, whose data is not looked into.
    | @0 r"[xgA-Z]" no_link where { let has_data = true; };

spare = @0 rb"[\x00-\xff]{12}" | rb"\x00{12}";
no_link = @0 rb"[\x00-\xff]{100}" | rb"\x00{100}";

// The last 255 bytes of the header.
ustar_fields =
      magic:magic user:owner group:owner major:device minor:device prefix:prefix_field spare where {
        when magic == "ustar\000";
        let directory = text(prefix.value);
        let is_extended = false;
    }
    // GNU tar has no prefix, but times and the start of a sparse file's map.
    | @0 magic:magic user:owner group:owner major:device minor:device rb"[\x00-\xff]{137}" more:u8 rb"[\x00-\xff]{29}" where {
        when magic == "ustar  \0";
        let directory = "";
        let is_extended = more != "\0";
    }
    // Unix V7 has none of these fields.
    | @0 rb"\x00{8}[\x00-\xff]{247}" where { let directory = ""; let is_extended = false; };

// POSIX, and GNU tar's own format.
magic = "ustar\000" | @0 "ustar  \0";

// The rest of a sparse file's map, in blocks that each say whether another follows.
sparse_map[is_extended: bool] = "" where { when not is_extended; }
    | @0 rb"([\x00-\xff]{504}[\x01-\xff]\x00{7})*[\x00-\xff]{504}\x00{8}" where { when is_extended; };

// A text field ends at its first NUL, if it is not full.

path_field = value:path filler[100 - len(value)];
prefix_field = value:directory filler[155 - len(value)];
owner = value:account filler[32 - len(value)];
filler[n: int] = unused[n] | @0 rb"\x00[\x00-\xff]{1,154}" where { when len(self) == n and not matches(self, rb"\x00*"); };
unused[n: int] = "\0"{n};

path = @0 rb"[\x01-\xff]{0,100}"
    | @20 r"([a-z]{2,8}/){0,2}[a-z]{1,10}(\.(txt|c|bin|md))?"
    | @2 r"[A-Za-zà-ö][a-z0-9 _à-ö\-]{1,20}"
    | r"[a-z]{49}/[a-z]{50}"
    | "";
directory = @0 rb"[\x01-\xff]{0,155}" | @6 "" | r"[a-z]{2,10}(/[a-z]{2,10}){0,3}";
account = @0 rb"[\x01-\xff]{0,32}" | "root" | @2 r"[a-z]{3,8}" | "";

// A number is octal. Spaces may come before it, and NULs or spaces fill the rest of its field.

mode = @0 number8 | @3 r"0000(644|755|600)\x00" | r"000[0-7]{4}\x00";
id = @0 number8 | r"000(0000|1750|[0-7]{4})\x00";
device = @0 number8 | @4 "0000000\0" | r"00000[0-7]{2}\x00";
time = @0 number12 | r"1[0-4][0-7]{9}\x00";

number8 = rb"[\x00 0-7]{8}|[\x80\xff][\x00-\xff]{7}" where { when is_number(self); };
number12 = rb"[\x00 0-7]{12}|[\x80\xff][\x00-\xff]{11}" where { when is_number(self); };
// A field without digits is 0. GNU tar writes a number that is negative, or too large for octal, in base 256.
fn is_number(field: text) -> bool = matches(field, rb" *[0-7]*[\x00 ]*|[\x80\xff][\x00-\xff]*");

blanks = @0 r" {1,11}" | "";
size_end = @0 r"[\x00 ]{1,11}" | terminator;
checksum_end = @0 r"[\x00 ]{1,7}" | @9 "\0 " | " \0";
terminator = @9 "\0" | " ";

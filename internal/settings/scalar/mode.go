package scalar

import (
	"fmt"
	"io/fs"
	"strconv"
)

// specialBits maps the bits that chmod puts above the permissions to Go's.
var specialBits = map[fs.FileMode]fs.FileMode{0o4000: fs.ModeSetuid, 0o2000: fs.ModeSetgid, 0o1000: fs.ModeSticky}

// Mode reads a file mode in octal, as chmod does. JSON has no octal, so people also write
// permissions in decimal, as 420 for 0o644: digits that can be either are refused.
func Mode(text string) (fs.FileMode, error) {
	text = Clean(text)
	octal, octalErr := strconv.ParseUint(text, 8, 12)
	decimal, decimalErr := strconv.ParseUint(text, 10, 9)
	switch {
	case octalErr == nil && (decimalErr != nil || text[0] == '0' || octal == decimal):
		return fromChmod(fs.FileMode(octal)), nil
	case octalErr == nil:
		return 0, AmbiguousError(fmt.Sprintf("write %O for %v or %O for %v", octal, fs.FileMode(octal), decimal, fs.FileMode(decimal)))
	}
	n, err := Uint(text)
	mode := fs.FileMode(n)
	switch {
	case err != nil:
		return 0, ErrSyntax
	case n > 0o777 && n < 1<<19 && isDecimal(text), uint64(mode) != n, mode&(1<<19-1) > 0o7777:
		return 0, ErrRange // Go's own bits start at 1<<19
	}
	return fromChmod(mode), nil
}

func fromChmod(mode fs.FileMode) fs.FileMode {
	for chmod, own := range specialBits {
		if mode&chmod != 0 {
			mode = mode&^chmod | own
		}
	}
	return mode
}

// FormatMode spells a mode as [Mode] reads it.
func FormatMode(mode fs.FileMode) string {
	for chmod, own := range specialBits {
		if mode&own != 0 {
			mode = mode&^own | chmod
		}
	}
	return fmt.Sprintf("0o%03o", uint32(mode))
}

package resolve

import (
	"crypto/sha256"
	"fmt"

	"github.com/mca/mca/internal/printable"
	"github.com/mca/mca/internal/settings/codec"
	"github.com/mca/mca/internal/settings/param"
)

// fillContents gives each file that a winning value names its bytes. Its error completes the phrase "name ...".
func (r *ranker) fillContents(d *param.Declaration, reading *param.Reading) (err error) {
	if !d.HasContent {
		return nil
	}
	var fingerprint [sha256.Size]byte
	codec.EachContent(reading.Value, func(file *codec.Content) {
		if file.Path == "" || err != nil {
			return
		}
		file.Bytes, err = r.readLinked(file.Path)
		if err != nil {
			err = codec.DiscreetRefusal(fmt.Sprintf("names the file %s, which cannot be read: %v", printable.Quote(d.ShowText(file.Path)), err))
		}
		// A sum, since the files of a map come in any order.
		for i, b := range sha256.Sum256(append([]byte(file.Path), file.Bytes...)) {
			fingerprint[i] += b
		}
	})
	*reading = reading.WithFingerprint(string(fingerprint[:]))
	return err
}

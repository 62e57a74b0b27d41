package main

import (
	"bytes"
	"image"
	"image/color"
	"image/png"
	"os"
)

// writePicture shows the plate from black, for cold, through red and yellow to white.
func writePicture(path string, plate []float64) error {
	picture := image.NewRGBA(image.Rect(0, 0, side, side))
	for y := range side {
		for x, degrees := range row(plate, y)[1 : side+1] {
			glow := 3 * (degrees - cold) / (hot - cold)
			channel := func(from float64) uint8 { return uint8(255 * min(max(glow-from, 0), 1)) }
			picture.SetRGBA(x, y, color.RGBA{R: channel(0), G: channel(1), B: channel(2), A: 255})
		}
	}
	var encoded bytes.Buffer
	if err := png.Encode(&encoded, picture); err != nil {
		return err
	}
	return os.WriteFile(path, encoded.Bytes(), 0o666)
}

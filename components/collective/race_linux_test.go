//go:build race

package collective_test

const raceDetector = true

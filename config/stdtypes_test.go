package config_test

import (
	"encoding/json"
	"fmt"
	"log/slog"
	"math/big"
	"math/rand/v2"
	"net"
	"net/mail"
	"net/netip"
	"net/url"
	"regexp"
	"testing"
	"time"
	_ "time/tzdata"

	"github.com/mca/mca/config"
)

func zero[T any]() config.Descriptor { return config.New("x", *new(T), "") }

func TestTypesOfTheStandardLibrary(t *testing.T) {
	for _, c := range []struct {
		param         config.Descriptor
		text, outcome string
	}{
		{zero[config.Size](), "512Mi", "536870912"},
		{zero[time.Duration](), "1w 2d 3h", "219h0m0s"},
		{zero[time.Duration](), "1.5d", "36h0m0s"},
		{zero[time.Duration](), "1d 1w", "|error|several"},
		{zero[time.Duration](), "200000d", "|error|not valid"},
		{zero[url.URL](), "https://a.example:8443/v1?q=1", "https://a.example:8443/v1?q=1"},
		{zero[*url.URL](), "localhost:8080", "|error|want a URL"},
		{zero[*url.URL](), "a.example/v1", "|error|want a URL"},
		{zero[[]*url.URL](), "http://a, unix:///run/b", "http://a,unix:///run/b"},
		{zero[*time.Location](), "Asia/Tokyo", "Asia/Tokyo"},
		{zero[*time.Location](), "Asia/Tokio", "|error|time zone"},
		{zero[net.IPNet](), "192.0.2.0/24", "192.0.2.0/24"},
		{zero[[]*net.IPNet](), "192.0.2.0/24,fd00::/8", "192.0.2.0/24,fd00::/8"},
		{zero[net.TCPAddr](), ":80", ":80"},
		{zero[*net.UDPAddr](), "[::1]:53", "[::1]:53"},
		{zero[net.HardwareAddr](), "02-00-5E-10-00-01", "02:00:5e:10:00:01"},
		{zero[net.IP](), "192.0.2.1", "192.0.2.1"},
		{zero[netip.Prefix](), "192.0.2.0/24", "192.0.2.0/24"},
		{zero[mail.Address](), "Ops <ops@example.com>", `"Ops" <ops@example.com>`},
		{zero[time.Weekday](), "monday", "Monday"},
		{zero[time.Month](), "3", "March"},
		{zero[time.Time](), "2026-01-02T03:04:05Z", "2026-01-02T03:04:05Z"},
		{zero[*regexp.Regexp](), "^a+$", "^a+$"},
		{zero[slog.Level](), "warn", "WARN"},
		{zero[*big.Int](), "123456789012345678901234567890", "123456789012345678901234567890"},
		{zero[json.RawMessage](), "[1,2]", "[1,2]"},
		{zero[*bool](), "no", "false"},
		{zero[*Retry](), `{"tries": 1}`, `{"pause":0,"tries":1}`},
		{zero[[]config.Size](), "1,500MB", "|error|ambiguous"},
	} {
		t.Run(c.text, func(t *testing.T) { expect(t, loadText(t, c.param, c.text), "x", c.outcome) })
	}
}

func TestPointerTellsUnsetFromZero(t *testing.T) {
	limit, note := config.New[*int]("limit", nil, ""), config.New[*string]("note", nil, "")
	s := open(t, config.Options{Params: params{limit, note}, Sources: sources{}})
	must(t, s.SetAll(t.Context(), map[string]string{"limit": "0", "note": ""}))
	equal(t, len(receive(t, s.events).Changes), 2)
	equal(t, fmt.Sprint(*limit.Get(s.Snapshot()), *note.Get(s.Snapshot())), "0")
	must(t, s.Set(t.Context(), "limit", ""))
	equal(t, limit.Get(s.Snapshot()), nil)
}

func TestDaysAndPairsReadAsTheirPlainForms(t *testing.T) {
	dice := rand.New(rand.NewPCG(1, 2))
	wait, limits := config.New("x", time.Duration(0), ""), config.New("x", map[string]int{}, "")
	for range 200 {
		w, d, h := dice.IntN(99), dice.IntN(99), dice.IntN(99)
		equal(t, wait.Get(loadText(t, wait, fmt.Sprintf("%dw%dd%dh", w, d, h)).Snapshot), time.Duration(168*w+24*d+h)*time.Hour)
		expect(t, loadText(t, limits, fmt.Sprintf("w=%d, 'D' = %d,", w, d)), "x", fmt.Sprintf(`{"D":%d,"w":%d}`, d, w))
	}
}

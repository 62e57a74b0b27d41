package codec

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/mail"
	"net/netip"
	"net/url"
	"reflect"
	"strings"
	"time"

	"github.com/mca/mca/internal/settings/scalar"
)

// standardCodec returns the codec of a type of the standard library that has no UnmarshalText, or nil.
func standardCodec(t reflect.Type) *Codec {
	switch t {
	case reflect.TypeFor[url.URL]():
		return parsedCodec("a URL such as https://example.com/path", parseURL)
	case reflect.TypeFor[net.IPNet]():
		return parsedCodec("a network such as 192.0.2.0/24", func(text string) (*net.IPNet, error) {
			_, network, err := net.ParseCIDR(text)
			return network, err
		})
	case reflect.TypeFor[net.TCPAddr]():
		return parsedCodec(acceptsAddress, func(text string) (*net.TCPAddr, error) {
			address, err := parseAddress(text)
			return net.TCPAddrFromAddrPort(address), err
		})
	case reflect.TypeFor[net.UDPAddr]():
		return parsedCodec(acceptsAddress, func(text string) (*net.UDPAddr, error) {
			address, err := parseAddress(text)
			return net.UDPAddrFromAddrPort(address), err
		})
	case reflect.TypeFor[net.HardwareAddr]():
		return parsedCodec("a hardware address such as 02:00:5e:10:00:01", func(text string) (*net.HardwareAddr, error) {
			address, err := net.ParseMAC(text)
			return &address, err
		})
	case reflect.TypeFor[mail.Address]():
		return parsedCodec("a mail address such as Ops <ops@example.com>", mail.ParseAddress)
	case reflect.TypeFor[*time.Location]():
		return parsedCodec("a time zone such as UTC, Local or Asia/Tokyo", time.LoadLocation)
	case reflect.TypeFor[time.Weekday]():
		return Enum(plainIntCodec(), namedRange(time.Sunday, time.Saturday))
	case reflect.TypeFor[time.Month]():
		return Enum(plainIntCodec(), namedRange(time.January, time.December))
	case reflect.TypeFor[json.RawMessage]():
		return &Codec{Name: "text", Accepts: "JSON", Parse: parseRawJSON, Format: func(v reflect.Value) string { return string(v.Bytes()) }}
	}
	return nil
}

// parsedCodec is the codec of T or *T, given the library's function that reads one. Empty text is the zero value.
func parsedCodec[T any, P interface {
	*T
	fmt.Stringer
}](accepts string, read func(string) (P, error)) *Codec {
	parse := func(raw any, into reflect.Value) error {
		text, err := exactText(raw)
		text = scalar.Clean(text)
		if errors.Is(err, scalar.ErrTable) && into.Kind() == reflect.Struct { // its fields, one by one
			var d Decoder
			d.decodeContainer(raw, into, Path{})
			return d.err()
		}
		if err != nil || text == "" {
			return err
		}
		value, err := read(text)
		if err != nil {
			return scalar.ErrSyntax
		}
		if into.Kind() == reflect.Pointer {
			into.Set(reflect.ValueOf(value))
		} else {
			into.Set(reflect.ValueOf(value).Elem())
		}
		return nil
	}
	format := func(v reflect.Value) string {
		if v.IsZero() {
			return ""
		}
		return marshalText(v)
	}
	return &Codec{Name: "text", Accepts: accepts, Parse: parse, Format: format}
}

// parseURL refuses what net/url takes for a path, as example.com/a, or for a scheme, as localhost:80.
func parseURL(text string) (*url.URL, error) {
	u, err := url.Parse(text)
	if err != nil {
		return nil, err
	}
	port, _, _ := strings.Cut(u.Opaque, "/")
	isHostAndPort := port != "" && strings.Trim(port, "0123456789") == ""
	if isHostAndPort || u.Scheme == "" && !strings.HasPrefix(text, "/") {
		return nil, scalar.ErrSyntax
	}
	return u, nil
}

const acceptsAddress = "an IP address and a port, such as 127.0.0.1:80 or :80"

// parseAddress looks no name up, since a load must not wait for the network.
func parseAddress(text string) (netip.AddrPort, error) {
	if !strings.HasPrefix(text, ":") {
		return netip.ParseAddrPort(text)
	}
	address, err := netip.ParseAddrPort("0.0.0.0" + text)
	return netip.AddrPortFrom(netip.Addr{}, address.Port()), err
}

func namedRange[T interface {
	~int
	fmt.Stringer
}](first, last T) []NamedValue {
	var members []NamedValue
	for value := first; value <= last; value++ {
		members = append(members, NamedValue{value.String(), reflect.ValueOf(value)})
	}
	return members
}

func parseRawJSON(raw any, into reflect.Value) error {
	text, isText := raw.(string)
	if !isText {
		text = scalar.ToJSON(raw)
	}
	if !json.Valid([]byte(cmp.Or(text, "null"))) {
		return scalar.ErrJSON
	}
	into.SetBytes([]byte(text))
	return nil
}

// pointerCodec reads a pointer that is nil for "not set". A null gives that too, as does empty text
// unless it points to a string.
func pointerCodec(target *Codec) *Codec {
	c := *target
	c.Opaque = true // nil may print as a zero does
	c.Parse = func(raw any, into reflect.Value) error {
		if raw == nil || raw == "" && target.Name != "string" {
			return nil
		}
		into.Set(reflect.New(into.Type().Elem()))
		return target.Parse(raw, into.Elem())
	}
	c.Format = func(v reflect.Value) string {
		if v.IsNil() {
			return ""
		}
		return target.Format(v.Elem())
	}
	return &c
}

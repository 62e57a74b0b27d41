package param

import (
	"fmt"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/mca/mca/internal/settings/codec"
)

// A Builder holds a declaration that options may still change. Its first use completes it.
// It has no exported method, so a public type can embed it without showing any.
type Builder struct {
	declaration Declaration
	completing  sync.Once
	complete    bool
	fault       string // why the declaration is wrong
}

// A Holder is a type that embeds a [Builder].
type Holder interface{ builder() *Builder }

func (b *Builder) builder() *Builder { return b }

var lastID atomic.Uint32

// Declare starts the declaration of a parameter of type T, and returns its ID.
func Declare[T any](h Holder, name string, def T, help string) uint32 {
	newValue := func() reflect.Value { return reflect.ValueOf(new(T)).Elem() }
	return declare(h, name, reflect.ValueOf(&def).Elem(), help, newValue)
}

func declare(h Holder, name string, def reflect.Value, help string, newValue func() reflect.Value) uint32 {
	d := Amend(h)
	d.ID = lastID.Add(1)
	d.Info = Info{Name: name, Help: help, Level: 1, Applies: AppliesByReopening}
	d.Default.Value, d.newValue = codec.DeepCopy(def), newValue
	d.Require(validName(name), "a name is made of lower-case letters, digits and underscores")
	d.Codec = codec.For(def.Type())
	if d.Codec == nil {
		kinds := []reflect.Kind{reflect.Struct, reflect.Map, reflect.Slice}
		t := def.Type()
		if t.Kind() == reflect.Pointer {
			t = t.Elem()
		}
		d.Require(slices.Contains(kinds, t.Kind()), "no setting can have the type "+def.Type().String())
		d.Codec = codec.Structured(d.Default.Value)
	}
	return d.ID
}

// CallerPlace returns the file and line that called the caller, through so many functions in between.
func CallerPlace(between int) string {
	_, file, line, _ := runtime.Caller(2 + between)
	return fmt.Sprintf("%s:%d", file, line)
}

// NameOf returns the parameter's name, and leaves its declaration open to change.
func NameOf(h Holder) string { return h.builder().declaration.Info.Name }

// IsRetired reports whether the name is retired, and leaves its declaration open to change.
func IsRetired(h Holder) bool { return h.builder().declaration.Advice != "" }

// Amend returns the declaration for an option to change. It panics if the parameter is in use.
func Amend(h Holder) *Declaration {
	b := h.builder()
	b.declaration.Require(!b.complete, "it is already in use, so its declaration cannot change")
	return &b.declaration
}

// Require panics unless ok, saying what is wrong with the declaration.
func (d *Declaration) Require(ok bool, otherwise string) {
	if !ok {
		panic(fmt.Sprintf("config: parameter %q: %s", d.Info.Name, otherwise))
	}
}

// Of completes a declaration and returns it. It panics if the declaration makes no sense.
func Of(h Holder) *Declaration {
	b := h.builder()
	b.completing.Do(func() {
		b.complete = true
		b.declaration.HasContent = codec.HasContent(b.declaration.Type())
		b.declaration.findSecrets()
		b.declaration.describe()
		b.fault = b.declaration.findFault()
	})
	b.declaration.Require(b.fault == "", b.fault)
	return &b.declaration
}

// AllOf is [Of] for a list.
func AllOf[H Holder](holders []H) []*Declaration {
	all := make([]*Declaration, len(holders))
	for i, h := range holders {
		all[i] = Of(h)
	}
	return all
}

// findSecrets treats a type or a field that masks itself as a secret. Named values are no secrets.
func (d *Declaration) findSecrets() {
	if len(d.Codec.Choices) > 0 {
		return
	}
	masking := codec.MaskingOf(d.Type())
	d.Info.Secret = d.Info.Secret || masking.Whole
	switch {
	case d.Structured():
		d.secretFields = masking.Fields
	case masking.Whole && d.Codec.Opaque:
		// Its values all print alike, so only the text as given can show a change.
		d.Codec = new(*d.Codec)
		d.Codec.Unprintable = true
	}
}

func (d *Declaration) describe() {
	d.Default.Text = d.Codec.Format(d.Default.Value)
	d.Info.Type, d.Info.Choices = d.Codec.Name, d.Codec.Choices
	d.Info.Nullable = d.Default.Value.Kind() == reflect.Pointer && !d.Structured() && d.Codec.Name != "string"
	d.Info.Default = d.ShowValue(d.Default.Text)
	d.Info.Accepts = d.Codec.Accepts
	for _, names := range [][]string{d.Info.Synonyms, d.Info.Deprecated} {
		for i := range names {
			names[i] = strings.ReplaceAll(names[i], "-", "_")
		}
	}
	switch {
	case d.Least.IsValid() && d.Most.IsValid():
		d.Info.Accepts += fmt.Sprintf(", from %v to %v", d.Least, d.Most)
	case d.Least.IsValid():
		d.Info.Accepts += fmt.Sprintf(", at least %v", d.Least)
	case d.Most.IsValid():
		d.Info.Accepts += fmt.Sprintf(", at most %v", d.Most)
	}
}

func (d *Declaration) findFault() string {
	if d.Info.Merge && (!d.Structured() || d.Type().Kind() == reflect.Slice) {
		return "only a table can be merged"
	}
	for _, name := range slices.Concat(d.Info.Synonyms, d.Info.Deprecated) {
		if !validName(name) {
			return fmt.Sprintf("the synonym %q is no valid name", name)
		}
	}
	if d.Info.Required {
		return ""
	}
	err := d.checkBounds(d.Default.Value)
	// A nil pointer, or the month 0, stands for "not set".
	unset := d.Default.Value.IsZero() && (d.Type().Kind() == reflect.Pointer || d.Type() == reflect.TypeFor[time.Month]())
	if err == nil && len(d.Codec.Choices) > 0 && !unset {
		err = d.Codec.Parse(d.Default.Text, d.newValue())
	}
	if err != nil {
		return "its default " + codec.WithAdvice(err, d.Info.Accepts)
	}
	return ""
}

func validName(name string) bool {
	return name != "" && strings.Trim(name, "abcdefghijklmnopqrstuvwxyz0123456789_") == ""
}

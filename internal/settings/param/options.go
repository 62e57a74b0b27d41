package param

import (
	"reflect"
)

// These are the options that both a method of config.Param and a tag can give. Each panics if it makes no sense.

// SetMin refuses values below least.
func (d *Declaration) SetMin(least reflect.Value) { d.Info.Min, d.Least = d.bound(least) }

// SetMax refuses values above most.
func (d *Declaration) SetMax(most reflect.Value) { d.Info.Max, d.Most = d.bound(most) }

func (d *Declaration) bound(v reflect.Value) (text string, number reflect.Value) {
	number = reflect.Indirect(v)
	d.Require(number.CanInt() || number.CanUint() || number.CanFloat(), "only a number can have bounds")
	return d.Codec.Format(v), number
}

// SetChoices refuses all but the values in a slice.
func (d *Declaration) SetChoices(values reflect.Value) {
	d.Require(!d.Structured() && values.Len() > 0, "choices need values of a plain type")
	d.Codec = d.Codec.WithChoices(values)
}

// SetLevel says who the parameter is for.
func (d *Declaration) SetLevel(level int) {
	d.Require(level >= 1 && level <= 9, "the level must be from 1 to 9")
	d.Info.Level = level
}

// SetApplies makes the parameter live or fixed.
func (d *Declaration) SetApplies(applies Applies) {
	d.Require(d.Info.Applies == AppliesByReopening || d.Info.Applies == applies, "it cannot be both live and fixed")
	d.Info.Applies = applies
}

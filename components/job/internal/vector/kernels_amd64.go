//go:build !purego

package vector

import (
	"reflect"
	"unsafe"

	"golang.org/x/sys/cpu"
)

var supported = cpu.X86.HasAVX2

var kernels = [...][operations]kernel{
	reflect.Int:        {sum64, product64, minInt64, maxInt64},
	reflect.Int8:       {sum8, product8, minInt8, maxInt8},
	reflect.Int16:      {sum16, product16, minInt16, maxInt16},
	reflect.Int32:      {sum32, product32, minInt32, maxInt32},
	reflect.Int64:      {sum64, product64, minInt64, maxInt64},
	reflect.Uint:       {sum64, product64, minUint64, maxUint64},
	reflect.Uint8:      {sum8, product8, minUint8, maxUint8},
	reflect.Uint16:     {sum16, product16, minUint16, maxUint16},
	reflect.Uint32:     {sum32, product32, minUint32, maxUint32},
	reflect.Uint64:     {sum64, product64, minUint64, maxUint64},
	reflect.Float32:    {sumFloat32, productFloat32, minFloat32, maxFloat32},
	reflect.Float64:    {sumFloat64, productFloat64, minFloat64, maxFloat64},
	reflect.Complex64:  {sumFloat32, productComplex64},
	reflect.Complex128: {sumFloat64, productComplex128},
}

func sum8(acc, next unsafe.Pointer, size int)
func sum16(acc, next unsafe.Pointer, size int)
func sum32(acc, next unsafe.Pointer, size int)
func sum64(acc, next unsafe.Pointer, size int)
func product8(acc, next unsafe.Pointer, size int)
func product16(acc, next unsafe.Pointer, size int)
func product32(acc, next unsafe.Pointer, size int)
func product64(acc, next unsafe.Pointer, size int)
func minInt8(acc, next unsafe.Pointer, size int)
func minInt16(acc, next unsafe.Pointer, size int)
func minInt32(acc, next unsafe.Pointer, size int)
func minInt64(acc, next unsafe.Pointer, size int)
func minUint8(acc, next unsafe.Pointer, size int)
func minUint16(acc, next unsafe.Pointer, size int)
func minUint32(acc, next unsafe.Pointer, size int)
func minUint64(acc, next unsafe.Pointer, size int)
func maxInt8(acc, next unsafe.Pointer, size int)
func maxInt16(acc, next unsafe.Pointer, size int)
func maxInt32(acc, next unsafe.Pointer, size int)
func maxInt64(acc, next unsafe.Pointer, size int)
func maxUint8(acc, next unsafe.Pointer, size int)
func maxUint16(acc, next unsafe.Pointer, size int)
func maxUint32(acc, next unsafe.Pointer, size int)
func maxUint64(acc, next unsafe.Pointer, size int)
func sumFloat32(acc, next unsafe.Pointer, size int)
func sumFloat64(acc, next unsafe.Pointer, size int)
func productFloat32(acc, next unsafe.Pointer, size int)
func productFloat64(acc, next unsafe.Pointer, size int)
func minFloat32(acc, next unsafe.Pointer, size int)
func minFloat64(acc, next unsafe.Pointer, size int)
func maxFloat32(acc, next unsafe.Pointer, size int)
func maxFloat64(acc, next unsafe.Pointer, size int)
func productComplex64(acc, next unsafe.Pointer, size int)
func productComplex128(acc, next unsafe.Pointer, size int)

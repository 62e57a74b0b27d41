//go:build !purego

#include "textflag.h"

// These are AVX2. Each step combines Y1, from next, into Y0, from acc, and may use Y2 to Y5.

#define ONE(step, offset) \
	VMOVDQU offset(DI), Y0; \
	VMOVDQU offset(SI), Y1; \
	step;                   \
	VMOVDQU Y0, offset(DI)

// ones<> is 32 bytes of ones and then 32 of zeros, so a load from the right place is a mask of any length.
DATA  ones<>+0(SB)/8, $-1
DATA  ones<>+8(SB)/8, $-1
DATA  ones<>+16(SB)/8, $-1
DATA  ones<>+24(SB)/8, $-1
GLOBL ones<>(SB), RODATA|NOPTR, $64

// PART takes the last CX bytes, which are less than a vector, and touches no memory past them.
#define PART(step) \
	LEAQ       ones<>+32(SB), AX; \
	SUBQ       CX, AX;            \
	VMOVDQU    (AX), Y7;          \
	VPMASKMOVD (DI), Y7, Y0;      \
	VPMASKMOVD (SI), Y7, Y1;      \
	step;                         \
	VPMASKMOVD Y0, Y7, (DI)

// KERNEL takes four vectors a turn, then the last few one by one, and then a part of one.
#define KERNEL(step) \
	MOVQ acc+0(FP), DI;   \
	MOVQ next+8(FP), SI;  \
	MOVQ size+16(FP), CX; \
	JMP  testFour;        \
four:                     \
	ONE(step, 0);         \
	ONE(step, 32);        \
	ONE(step, 64);        \
	ONE(step, 96);        \
	ADDQ $128, DI;        \
	ADDQ $128, SI;        \
testFour:                 \
	SUBQ $128, CX;        \
	JGE  four;            \
	ADDQ $128, CX;        \
	JMP  testOne;         \
one:                      \
	ONE(step, 0);         \
	ADDQ $32, DI;         \
	ADDQ $32, SI;         \
testOne:                  \
	SUBQ $32, CX;         \
	JGE  one;             \
	ADDQ $32, CX;         \
	JZ   done;            \
	PART(step);           \
done:                     \
	VZEROUPPER;           \
	RET

#define PLAIN(instruction) instruction Y1, Y0, Y0

// CONSTANT fills Y6 with a 64-bit pattern.
#define CONSTANT(bits) MOVQ $bits, AX; VMOVQ AX, X6; VPBROADCASTQ X6, Y6

// Bytes are multiplied as the low and the high halves of words. Y6 masks the low ones.
#define PRODUCT8 \
	VPMULLW Y1, Y0, Y2; \
	VPSRLW  $8, Y0, Y0; \
	VPANDN  Y1, Y6, Y1; \
	VPMULLW Y1, Y0, Y0; \
	VPAND   Y6, Y2, Y2; \
	VPOR    Y2, Y0, Y0

// The product is low × low + (low × high + high × low) << 32.
#define PRODUCT64 \
	VPSHUFD  $0xb1, Y1, Y2; \
	VPMULLD  Y2, Y0, Y2;    \
	VPSHUFD  $0xb1, Y2, Y3; \
	VPADDD   Y3, Y2, Y2;    \
	VPSLLQ   $32, Y2, Y2;   \
	VPMULUDQ Y1, Y0, Y0;    \
	VPADDQ   Y2, Y0, Y0

// NEXT_IF_GREATER takes next where a > b, as signed 64-bit numbers.
#define NEXT_IF_GREATER(a, b) VPCMPGTQ b, a, Y2; VBLENDVPD Y2, Y1, Y0, Y0

// With their top bits flipped by Y6, unsigned numbers compare as signed ones.
#define NEXT_IF_ABOVE(a, b) VPXOR Y6, a, Y3; VPXOR Y6, b, Y4; NEXT_IF_GREATER(Y3, Y4)

// The instruction gives its second operand for a NaN or for two zeros. Go's min gives the NaN, or -0:
// that is both orders, with their bits ORed.
#define MIN_FLOAT(instruction) instruction Y1, Y0, Y2; instruction Y0, Y2, Y3; VPOR Y2, Y3, Y0

// Go's max is -min(-a, -b). Y6 has the sign bits.
#define MAX_FLOAT(instruction) VPXOR Y6, Y0, Y0; VPXOR Y6, Y1, Y1; MIN_FLOAT(instruction); VPXOR Y6, Y0, Y0

// MULTIPLY_COMPLEX leaves in x the product of the complex128 numbers in x and y.
#define MULTIPLY_COMPLEX(x, y) \
	VMOVDDUP  x, Y4;      \
	VPERMILPD $15, x, x;  \
	VPERMILPD $5, y, Y5;  \
	VMULPD    y, Y4, Y4;  \
	VMULPD    Y5, x, x;   \
	VADDSUBPD x, Y4, x

// Go multiplies complex64 numbers as complex128 ones, and rounds the result.
#define PRODUCT_COMPLEX64 \
	VEXTRACTF128 $1, Y0, X2;  \
	VEXTRACTF128 $1, Y1, X3;  \
	VCVTPS2PD    X0, Y0;      \
	VCVTPS2PD    X1, Y1;      \
	VCVTPS2PD    X2, Y2;      \
	VCVTPS2PD    X3, Y3;      \
	MULTIPLY_COMPLEX(Y0, Y1); \
	MULTIPLY_COMPLEX(Y2, Y3); \
	VCVTPD2PSY   Y0, X0;      \
	VCVTPD2PSY   Y2, X2;      \
	VINSERTF128  $1, X2, Y0, Y0

TEXT ·sum8(SB), NOSPLIT, $0-24
	KERNEL(PLAIN(VPADDB))

TEXT ·sum16(SB), NOSPLIT, $0-24
	KERNEL(PLAIN(VPADDW))

TEXT ·sum32(SB), NOSPLIT, $0-24
	KERNEL(PLAIN(VPADDD))

TEXT ·sum64(SB), NOSPLIT, $0-24
	KERNEL(PLAIN(VPADDQ))

TEXT ·product8(SB), NOSPLIT, $0-24
	CONSTANT(0x00ff00ff00ff00ff)
	KERNEL(PRODUCT8)

TEXT ·product16(SB), NOSPLIT, $0-24
	KERNEL(PLAIN(VPMULLW))

TEXT ·product32(SB), NOSPLIT, $0-24
	KERNEL(PLAIN(VPMULLD))

TEXT ·product64(SB), NOSPLIT, $0-24
	KERNEL(PRODUCT64)

TEXT ·minInt8(SB), NOSPLIT, $0-24
	KERNEL(PLAIN(VPMINSB))

TEXT ·minInt16(SB), NOSPLIT, $0-24
	KERNEL(PLAIN(VPMINSW))

TEXT ·minInt32(SB), NOSPLIT, $0-24
	KERNEL(PLAIN(VPMINSD))

TEXT ·minInt64(SB), NOSPLIT, $0-24
	KERNEL(NEXT_IF_GREATER(Y0, Y1))

TEXT ·minUint8(SB), NOSPLIT, $0-24
	KERNEL(PLAIN(VPMINUB))

TEXT ·minUint16(SB), NOSPLIT, $0-24
	KERNEL(PLAIN(VPMINUW))

TEXT ·minUint32(SB), NOSPLIT, $0-24
	KERNEL(PLAIN(VPMINUD))

TEXT ·minUint64(SB), NOSPLIT, $0-24
	CONSTANT(0x8000000000000000)
	KERNEL(NEXT_IF_ABOVE(Y0, Y1))

TEXT ·maxInt8(SB), NOSPLIT, $0-24
	KERNEL(PLAIN(VPMAXSB))

TEXT ·maxInt16(SB), NOSPLIT, $0-24
	KERNEL(PLAIN(VPMAXSW))

TEXT ·maxInt32(SB), NOSPLIT, $0-24
	KERNEL(PLAIN(VPMAXSD))

TEXT ·maxInt64(SB), NOSPLIT, $0-24
	KERNEL(NEXT_IF_GREATER(Y1, Y0))

TEXT ·maxUint8(SB), NOSPLIT, $0-24
	KERNEL(PLAIN(VPMAXUB))

TEXT ·maxUint16(SB), NOSPLIT, $0-24
	KERNEL(PLAIN(VPMAXUW))

TEXT ·maxUint32(SB), NOSPLIT, $0-24
	KERNEL(PLAIN(VPMAXUD))

TEXT ·maxUint64(SB), NOSPLIT, $0-24
	CONSTANT(0x8000000000000000)
	KERNEL(NEXT_IF_ABOVE(Y1, Y0))

TEXT ·sumFloat32(SB), NOSPLIT, $0-24
	KERNEL(PLAIN(VADDPS))

TEXT ·sumFloat64(SB), NOSPLIT, $0-24
	KERNEL(PLAIN(VADDPD))

TEXT ·productFloat32(SB), NOSPLIT, $0-24
	KERNEL(PLAIN(VMULPS))

TEXT ·productFloat64(SB), NOSPLIT, $0-24
	KERNEL(PLAIN(VMULPD))

TEXT ·minFloat32(SB), NOSPLIT, $0-24
	KERNEL(MIN_FLOAT(VMINPS))

TEXT ·minFloat64(SB), NOSPLIT, $0-24
	KERNEL(MIN_FLOAT(VMINPD))

TEXT ·maxFloat32(SB), NOSPLIT, $0-24
	CONSTANT(0x8000000080000000)
	KERNEL(MAX_FLOAT(VMINPS))

TEXT ·maxFloat64(SB), NOSPLIT, $0-24
	CONSTANT(0x8000000000000000)
	KERNEL(MAX_FLOAT(VMINPD))

TEXT ·productComplex64(SB), NOSPLIT, $0-24
	KERNEL(PRODUCT_COMPLEX64)

TEXT ·productComplex128(SB), NOSPLIT, $0-24
	KERNEL(MULTIPLY_COMPLEX(Y0, Y1))

//go:build !purego

#include "go_asm.h"
#include "textflag.h"
#include "flush_amd64.h"

// TRANSPOSE transposes the 4×4 block in each half of four registers. It uses Y8 to Y11.
#define TRANSPOSE(a, b, c, d) \
	VUNPCKLPS b, a, Y8    \
	VUNPCKHPS b, a, Y9    \
	VUNPCKLPS d, c, Y10   \
	VUNPCKHPS d, c, Y11   \
	VUNPCKLPD Y10, Y8, a  \
	VUNPCKHPD Y10, Y8, b  \
	VUNPCKLPD Y11, Y9, c  \
	VUNPCKHPD Y11, Y9, d

// A register's halves are four lanes of two rows of Down that lie four apart.
#define LOAD_DOWN(offset, x, y) VMOVUPS offset(DI), x; VINSERTF128 $1, offset+1024(DI), y, y
#define STORE_DOWN(offset, x, y) VMOVUPS x, offset(DI); VEXTRACTF128 $1, y, offset+1024(DI)

// ROW turns row r of Gᵀ, in g, into row r of the new G.
#define ROW(r, g) \
	VADDPS       (r*256)(SI), g, g  \
	VBROADCASTSS (r*4)(R10), Y8     \
	VFMADD231PS  Y8, Y12, g         \
	VMOVUPS      (r*32)(R8), Y9     \
	VMINPS       Y9, g, Y10         \
	VADDPS       Y10, Y10, g        \
	VSUBPS       g, Y9, g           \
	VFNMADD231PS Y10, Y13, Y9       \
	VMOVUPS      Y9, (r*32)(R8)     \
	VMOVUPS      g, (r*256)(SI)

// BLEND moves 64 floats at R9 the share Y14 of the way to those at R8.
#define BLEND BLEND8(0); BLEND8(1); BLEND8(2); BLEND8(3); BLEND8(4); BLEND8(5); BLEND8(6); BLEND8(7)
#define BLEND8(r) \
	VMOVUPS     (r*32)(R8), Y8 \
	VMOVUPS     (r*32)(R9), Y9 \
	VSUBPS      Y9, Y8, Y8     \
	VFMADD231PS Y8, Y14, Y9    \
	VMOVUPS     Y9, (r*32)(R9)

TEXT ·projectAVX2(SB), NOSPLIT, $8-8
	FLUSH_SUBNORMALS
	MOVQ         s+0(FP), BX
	MOVQ         Strip_X(BX), R8
	MOVQ         Strip_X+8(BX), CX
	MOVQ         Strip_Mean(BX), R9
	MOVQ         Strip_Across(BX), SI
	MOVQ         Strip_Down(BX), DI
	MOVQ         Strip_Lane(BX), AX
	LEAQ         (DI)(AX*4), DI
	MOVQ         Strip_Left(BX), R10
	MOVQ         Strip_Right(BX), R11
	VBROADCASTSS Strip_Relax(BX), Y13
	VBROADCASTSS Strip_Blend(BX), Y14

nextTile:
	LOAD_DOWN(0, X0, Y0)
	LOAD_DOWN(256, X1, Y1)
	LOAD_DOWN(512, X2, Y2)
	LOAD_DOWN(768, X3, Y3)
	LOAD_DOWN(16, X4, Y4)
	LOAD_DOWN(272, X5, Y5)
	LOAD_DOWN(528, X6, Y6)
	LOAD_DOWN(784, X7, Y7)
	TRANSPOSE(Y0, Y1, Y2, Y3)
	TRANSPOSE(Y4, Y5, Y6, Y7)

	VMOVUPS (R11), Y12
	ROW(0, Y0)
	ROW(1, Y1)
	ROW(2, Y2)
	ROW(3, Y3)
	ROW(4, Y4)
	ROW(5, Y5)
	ROW(6, Y6)
	ROW(7, Y7)

	TRANSPOSE(Y0, Y1, Y2, Y3)
	TRANSPOSE(Y4, Y5, Y6, Y7)
	STORE_DOWN(0, X0, Y0)
	STORE_DOWN(256, X1, Y1)
	STORE_DOWN(512, X2, Y2)
	STORE_DOWN(768, X3, Y3)
	STORE_DOWN(16, X4, Y4)
	STORE_DOWN(272, X5, Y5)
	STORE_DOWN(528, X6, Y6)
	STORE_DOWN(784, X7, Y7)

	CMPL Strip_Blend(BX), $0
	JEQ  advance
	BLEND

advance:
	ADDQ $256, R8
	ADDQ $256, R9
	ADDQ $32, SI
	ADDQ $2048, DI
	ADDQ $32, R11
	DECQ CX
	JNE  nextTile
	RESTORE_AND_RETURN

TEXT ·blendAVX2(SB), NOSPLIT, $8-52
	FLUSH_SUBNORMALS
	MOVQ         mean_base+0(FP), R9
	MOVQ         mean_len+8(FP), CX
	MOVQ         rows_base+24(FP), R8
	VBROADCASTSS share+48(FP), Y14

nextRow:
	BLEND
	ADDQ $256, R8
	ADDQ $256, R9
	DECQ CX
	JNE  nextRow
	RESTORE_AND_RETURN

//go:build !purego

#include "go_asm.h"
#include "textflag.h"
#include "flush_amd64.h"

// A pass takes two registers' width of the source rows, at offset R12, into two
// sums for each of the four targets.
#define TERM(row, weight, x, y, a, b) \
	VBROADCASTSS (row*4)(R13), weight \
	VFMADD231PS  x, weight, a         \
	VFMADD231PS  y, weight, b

#define LOAD(row, size, a, b) VMOVUPS (row*256)(DX), a; VMOVUPS (row*256+size)(DX), b
#define STORE(row, size, a, b) VMOVUPS a, (row*256)(DX); VMOVUPS b, (row*256+size)(DX)

// R8 walks the steps, R9 counts them down, R10 and R11 hold the step's first
// source and weights, and BX and R13 walk those.
#define RUN(size, weight, x, y, a0, b0, a1, b1, a2, b2, a3, b3) \
	FLUSH_SUBNORMALS                 \
	MOVQ    steps_base+0(FP), R8     \
	MOVQ    steps_len+8(FP), R9      \
	MOVQ    sources_base+24(FP), R10 \
	MOVQ    weights_base+48(FP), R11 \
	MOVQ    dst_base+72(FP), DI      \
	MOVQ    src_base+96(FP), SI      \
nextStep:                            \
	XORQ    R12, R12                 \
nextPass:                            \
	MOVL    step_target(R8), DX      \
	ADDQ    DI, DX                   \
	ADDQ    R12, DX                  \
	CMPL    step_merge(R8), $0       \
	JNE     merge                    \
	VPXOR   X0, X0, X0; VPXOR X1, X1, X1; VPXOR X2, X2, X2; VPXOR X3, X3, X3 \
	VPXOR   X4, X4, X4; VPXOR X5, X5, X5; VPXOR X6, X6, X6; VPXOR X7, X7, X7 \
	JMP     begin                    \
merge:                               \
	LOAD(0, size, a0, b0); LOAD(1, size, a1, b1); LOAD(2, size, a2, b2); LOAD(3, size, a3, b3) \
begin:                               \
	MOVQ    R10, BX                  \
	MOVQ    R11, R13                 \
	MOVL    step_terms(R8), CX       \
	TESTL   CX, CX                   \
	JEQ     store                    \
nextTerm:                            \
	MOVL    (BX), AX                 \
	ADDQ    R12, AX                  \
	VMOVUPS (SI)(AX*1), x            \
	VMOVUPS size(SI)(AX*1), y        \
	TERM(0, weight, x, y, a0, b0); TERM(1, weight, x, y, a1, b1) \
	TERM(2, weight, x, y, a2, b2); TERM(3, weight, x, y, a3, b3) \
	ADDQ    $4, BX                   \
	ADDQ    $16, R13                 \
	DECL    CX                       \
	JNE     nextTerm                 \
store:                               \
	STORE(0, size, a0, b0); STORE(1, size, a1, b1); STORE(2, size, a2, b2); STORE(3, size, a3, b3) \
	ADDQ    $(2*size), R12           \
	CMPQ    R12, $256                \
	JNE     nextPass                 \
	MOVQ    BX, R10                  \
	MOVQ    R13, R11                 \
	ADDQ    $step__size, R8          \
	DECQ    R9                       \
	JNE     nextStep                 \
	RESTORE_AND_RETURN

TEXT ·addWideAVX512(SB), NOSPLIT, $8-120
	RUN(64, Z8, Z9, Z10, Z0, Z1, Z2, Z3, Z4, Z5, Z6, Z7)

TEXT ·addWideAVX2(SB), NOSPLIT, $8-120
	RUN(32, Y8, Y9, Y10, Y0, Y1, Y2, Y3, Y4, Y5, Y6, Y7)

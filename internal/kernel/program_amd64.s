//go:build !purego

#include "go_asm.h"
#include "textflag.h"
#include "flush_amd64.h"

// A row is four ZMM registers or eight YMM registers. Each macro applies one
// instruction to all of them and the row at an address.
#define ZMM_ZERO VPXOR X0, X0, X0; VPXOR X1, X1, X1; VPXOR X2, X2, X2; VPXOR X3, X3, X3
#define YMM_ZERO ZMM_ZERO; VPXOR X4, X4, X4; VPXOR X5, X5, X5; VPXOR X6, X6, X6; VPXOR X7, X7, X7

#define ZMM_TERM(FMA, at) FMA (at), Z8, Z0; FMA 64(at), Z8, Z1; FMA 128(at), Z8, Z2; FMA 192(at), Z8, Z3
#define YMM_TERM(FMA, at) \
	FMA (at), Y8, Y0; FMA 32(at), Y8, Y1; FMA 64(at), Y8, Y2; FMA 96(at), Y8, Y3 \
	FMA 128(at), Y8, Y4; FMA 160(at), Y8, Y5; FMA 192(at), Y8, Y6; FMA 224(at), Y8, Y7

#define ZMM_MERGE(OP, at) OP (at), Z0, Z0; OP 64(at), Z1, Z1; OP 128(at), Z2, Z2; OP 192(at), Z3, Z3
#define YMM_MERGE(OP, at) \
	OP (at), Y0, Y0; OP 32(at), Y1, Y1; OP 64(at), Y2, Y2; OP 96(at), Y3, Y3 \
	OP 128(at), Y4, Y4; OP 160(at), Y5, Y5; OP 192(at), Y6, Y6; OP 224(at), Y7, Y7

#define ZMM_STORE(at) VMOVUPS Z0, (at); VMOVUPS Z1, 64(at); VMOVUPS Z2, 128(at); VMOVUPS Z3, 192(at)
#define YMM_STORE(at) \
	VMOVUPS Y0, (at); VMOVUPS Y1, 32(at); VMOVUPS Y2, 64(at); VMOVUPS Y3, 96(at) \
	VMOVUPS Y4, 128(at); VMOVUPS Y5, 160(at); VMOVUPS Y6, 192(at); VMOVUPS Y7, 224(at)

// R8 walks the steps, R9 counts them down, and BX counts the terms.
#define RUN(ZERO, SPREAD, size, weight, TERM, FMA, MERGE, OP, STORE) \
	FLUSH_SUBNORMALS                    \
	MOVQ   steps_base+0(FP), R8         \
	MOVQ   steps_len+8(FP), R9          \
	MOVQ   sources_base+24(FP), R10     \
	MOVQ   weights_base+48(FP), R11     \
	MOVQ   dst_base+72(FP), DI          \
	MOVQ   src_base+96(FP), SI          \
	XORQ   BX, BX                       \
nextStep:                               \
	ZERO                                \
	MOVL   step_terms(R8), CX           \
	ADDQ   BX, CX                       \
	CMPQ   BX, CX                       \
	JEQ    summed                       \
nextTerm:                               \
	MOVL   (R10)(BX*4), AX              \
	ADDQ   SI, AX                       \
	SPREAD (R11)(BX*size), weight       \
	TERM(FMA, AX)                       \
	INCQ   BX                           \
	CMPQ   BX, CX                       \
	JNE    nextTerm                     \
summed:                                 \
	MOVL   step_target(R8), DX          \
	ADDQ   DI, DX                       \
	CMPL   step_merge(R8), $0           \
	JEQ    store                        \
	MERGE(OP, DX)                       \
store:                                  \
	STORE(DX)                           \
	ADDQ   $step__size, R8              \
	DECQ   R9                           \
	JNE    nextStep                     \
	RESTORE_AND_RETURN

TEXT ·addAVX512(SB), NOSPLIT, $8-120
	RUN(ZMM_ZERO, VBROADCASTSS, 4, Z8, ZMM_TERM, VFMADD231PS, ZMM_MERGE, VADDPS, ZMM_STORE)

TEXT ·addAVX2(SB), NOSPLIT, $8-120
	RUN(YMM_ZERO, VBROADCASTSS, 4, Y8, YMM_TERM, VFMADD231PS, YMM_MERGE, VADDPS, YMM_STORE)

TEXT ·maxAVX512(SB), NOSPLIT, $8-120
	RUN(ZMM_ZERO, VBROADCASTSD, 8, Z8, ZMM_TERM, VFMADD231PD, ZMM_MERGE, VMAXPD, ZMM_STORE)

TEXT ·maxAVX2(SB), NOSPLIT, $8-120
	RUN(YMM_ZERO, VBROADCASTSD, 8, Y8, YMM_TERM, VFMADD231PD, YMM_MERGE, VMAXPD, YMM_STORE)

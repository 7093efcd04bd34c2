//go:build !purego

#include "textflag.h"

// DI walks the matrix, R8 the column and AX the bytes of a row, of which there are DX.
#define RANK_ONE(factor, STEP) \
	MOVQ         matrix_base+0(FP), DI  \
	MOVQ         column_base+24(FP), R8 \
	MOVQ         column_len+32(FP), CX  \
	MOVQ         row_base+48(FP), SI    \
	MOVQ         row_len+56(FP), DX     \
	SHLQ         $3, DX                 \
nextRow:                                \
	MOVQ         (R8), AX               \
	ADDQ         AX, AX                 \
	JEQ          skip                   \
	VBROADCASTSD (R8), factor           \
	XORQ         AX, AX                 \
nextChunk:                              \
	STEP                                \
	ADDQ         $64, AX                \
	CMPQ         AX, DX                 \
	JNE          nextChunk              \
skip:                                   \
	ADDQ         DX, DI                 \
	ADDQ         $8, R8                 \
	DECQ         CX                     \
	JNE          nextRow                \
	VZEROUPPER                          \
	RET

#define ADD_SCALED(offset, factor, sum) \
	VMOVUPD     offset(DI)(AX*1), sum         \
	VFMADD231PD offset(SI)(AX*1), factor, sum \
	VMOVUPD     sum, offset(DI)(AX*1)

#define ZMM_STEP ADD_SCALED(0, Z0, Z1)
#define YMM_STEP ADD_SCALED(0, Y0, Y1); ADD_SCALED(32, Y0, Y2)

TEXT ·rankOneAVX512(SB), NOSPLIT, $0-72
	RANK_ONE(Z0, ZMM_STEP)

TEXT ·rankOneAVX2(SB), NOSPLIT, $0-72
	RANK_ONE(Y0, YMM_STEP)

TEXT ·multiplyAVX2(SB), NOSPLIT, $0-72
	MOVQ dst_base+0(FP), R8
	MOVQ dst_len+8(FP), CX
	MOVQ matrix_base+24(FP), DI
	MOVQ vector_base+48(FP), SI
	MOVQ vector_len+56(FP), DX
	SHLQ $3, DX

nextRow:
	VPXOR X0, X0, X0
	VPXOR X1, X1, X1
	XORQ  AX, AX

nextChunk:
	VMOVUPD      (DI)(AX*1), Y2
	VMOVUPD      32(DI)(AX*1), Y3
	VFMADD231PD  (SI)(AX*1), Y2, Y0
	VFMADD231PD  32(SI)(AX*1), Y3, Y1
	ADDQ         $64, AX
	CMPQ         AX, DX
	JNE          nextChunk
	VADDPD       Y1, Y0, Y0
	VEXTRACTF128 $1, Y0, X1
	VADDPD       X1, X0, X0
	VUNPCKHPD    X0, X0, X1
	VADDSD       X1, X0, X0
	VMOVSD       X0, (R8)
	ADDQ         DX, DI
	ADDQ         $8, R8
	DECQ         CX
	JNE          nextRow
	VZEROUPPER
	RET

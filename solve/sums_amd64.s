//go:build !purego

#include "textflag.h"

#define AHEAD 24

// TERM leaves the product of entry AX+k in x.
#define TERM(k, x) \
	MOVL  (4*k)(R10)(AX*4), DX; \
	MOVSD (R12)(DX*8), x; \
	MULSD (8*k)(R11)(AX*8), x

// func sumsAhead(sums []float64, pairs, firstEntry, next *int32, probability, v *float64)
TEXT ·sumsAhead(SB), NOSPLIT, $0-64
	MOVQ sums_base+0(FP), DI
	MOVQ sums_len+8(FP), CX
	MOVQ pairs+24(FP), R8
	MOVQ firstEntry+32(FP), R9
	MOVQ next+40(FP), R10
	MOVQ probability+48(FP), R11
	MOVQ v+56(FP), R12
	MOVQ $-AHEAD, SI

row:
	LEAQ       AHEAD(SI), AX
	CMPQ       AX, CX
	JGE        fetched
	MOVL       (R8)(AX*4), DX
	MOVL       (R9)(DX*4), AX
	MOVL       4(R9)(DX*4), BX
	PREFETCHT0 (R10)(AX*4)
	PREFETCHT0 -4(R10)(BX*4)
	PREFETCHT0 (R11)(AX*8)
	PREFETCHT0 -8(R11)(BX*8)
	ADDQ       BX, AX
	PREFETCHT0 (R11)(AX*4) // the row's middle

fetched:
	TESTQ SI, SI
	JS    advance
	MOVL  (R8)(SI*4), DX
	MOVL  (R9)(DX*4), AX
	MOVL  4(R9)(DX*4), BX
	XORPS X0, X0
	XORPS X1, X1
	LEAQ  -4(BX), R13
	CMPQ  AX, R13
	JG    rest

four:
	TERM(0, X2)
	TERM(1, X3)
	TERM(2, X4)
	TERM(3, X5)
	ADDSD X3, X2
	ADDSD X5, X4
	ADDSD X2, X0
	ADDSD X4, X1
	ADDQ  $4, AX
	CMPQ  AX, R13
	JLE   four

rest:
	CMPQ AX, BX
	JGE  store

one:
	TERM(0, X2)
	ADDSD X2, X0
	INCQ  AX
	CMPQ  AX, BX
	JL    one

store:
	ADDSD X1, X0
	MOVSD X0, (DI)(SI*8)

advance:
	INCQ SI
	CMPQ SI, CX
	JL   row
	RET

// func bestPairs(dst []float64, pairs, firstPair, firstEntry, next *int32, probability, reward, v *float64, discount float64)
TEXT ·bestPairs(SB), NOSPLIT, $0-88
	MOVQ  firstEntry+40(FP), R9
	MOVQ  next+48(FP), R10
	MOVQ  probability+56(FP), R11
	MOVQ  reward+64(FP), R13
	MOVQ  v+72(FP), R12
	MOVSD discount+80(FP), X7
	MOVQ  $0xfff0000000000000, AX
	MOVQ  AX, X6                  // -Inf
	MOVQ  firstPair+32(FP), R8
	MOVL  (R8), SI                // the pair
	MOVL  (R9)(SI*4), AX          // the entry
	XORQ  DI, DI                  // the state

state:
	MOVL   4(R8)(DI*4), CX
	XORPS  X1, X1
	MOVQ   $-1, R14
	CMPQ   SI, CX
	JEQ    chosen
	MOVAPD X6, X1
	MOVQ   SI, R14

pair:
	MOVL 4(R9)(SI*4), BX
	TERM(0, X0)
	INCQ AX
	CMPQ AX, BX
	JEQ  summed
	TERM(0, X2)
	ADDSD X2, X0
	INCQ  AX
	CMPQ  AX, BX
	JEQ   summed

entry:
	TERM(0, X2)
	ADDSD X2, X0
	INCQ  AX
	CMPQ  AX, BX
	JNE   entry

summed:
	MULSD   X7, X0
	ADDSD   (R13)(SI*8), X0
	UCOMISD X1, X0
	CMOVQHI SI, R14
	MAXSD   X0, X1
	INCQ    SI
	CMPQ    SI, CX
	JNE     pair

chosen:
	MOVQ  dst_base+0(FP), DX
	MOVSD X1, (DX)(DI*8)
	MOVQ  pairs+24(FP), DX
	MOVL  R14, (DX)(DI*4)
	INCQ  DI
	CMPQ  DI, dst_len+8(FP)
	JL    state
	RET

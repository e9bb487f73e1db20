target_sources(nj_objects PRIVATE bits.c closure.c codec.c equality.c family.c gather.c heavy.c input.c join.c lists.c
  market.c matrix.c multiply.c multiply_sketch.c names.c output.c party.c product.c recovery.c side.c size.c sketch.c
  sparse.c support.c wire.c ../api/setjoin.c)

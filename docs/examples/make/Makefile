CILCFLAGS ?= -O2

hello: hello.cs libtwice.a
	cilc build hello.cs -o $@ --depfile $@.d --direct-pinvoke twice --link libtwice.a $(CILCFLAGS)

libtwice.a: twice.o
	$(AR) rcs $@ $^

-include hello.d

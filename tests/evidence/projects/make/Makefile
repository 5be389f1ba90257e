VERSION = 1.0.0
CFLAGS = -Wall -Isrc
OBJECTS = $(patsubst src/%.c,build/%.o,$(wildcard src/*.c))
TESTS = $(patsubst tests/%.c,build/%,$(wildcard tests/test_*.c))

.PHONY: all test clean
.SECONDARY: $(OBJECTS)

all: $(OBJECTS)

build/%.o: src/%.c src/shop.h
	@mkdir -p build
	$(CC) $(CFLAGS) -c -o $@ $<

build/test_%: tests/test_%.c tests/check.h $(OBJECTS)
	$(CC) $(CFLAGS) -o $@ $< $(OBJECTS)

test: $(TESTS)
	sh run-tests.sh $(TESTS)

clean:
	rm -rf build

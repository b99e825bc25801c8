# Installation, and the three forms in which the programs are passed on.

PREFIX ?= /usr/local
BINDIR ?= $(PREFIX)/bin
MANDIR ?= $(PREFIX)/share/man
DOCDIR ?= $(PREFIX)/share/doc/fg-tools
BASHDIR ?= $(PREFIX)/share/bash-completion/completions
ZSHDIR ?= $(PREFIX)/share/zsh/site-functions

# A program prints its own completions, so a cross build sets this to nothing.
COMPLETED ?= $(PROGRAMS)

VERSION := $(shell sed -n 's/.*define FG_VERSION "\(.*\)"/\1/p' include/fg/base/program.h)
EXAMPLES := $(wildcard scripts/examples/*)

page_folder = $(DESTDIR)$(MANDIR)/man$(subst .,,$(suffix $(1)))
bash_path = $(DESTDIR)$(BASHDIR)/$(1)
zsh_path = $(DESTDIR)$(ZSHDIR)/_$(1)

# Each ends in an empty line, so that the commands of a `foreach` stay apart.
define install_page
install -d "$(call page_folder,$(1))"
install -m 644 $(1) "$(call page_folder,$(1))"

endef

define install_completion
$(BUILD)/bin/$(1) --completion=$(2) >"$(call $(2)_path,$(1))"
chmod 644 "$(call $(2)_path,$(1))"

endef

.PHONY: install uninstall
install: all ## copy the programs, the manual, completions and examples under PREFIX
	install -d "$(DESTDIR)$(BINDIR)" "$(DESTDIR)$(DOCDIR)/examples" "$(DESTDIR)$(BASHDIR)" "$(DESTDIR)$(ZSHDIR)"
	install -m 755 $(addprefix $(BUILD)/bin/,$(PROGRAMS)) "$(DESTDIR)$(BINDIR)"
	install -m 644 $(EXAMPLES) "$(DESTDIR)$(DOCDIR)/examples"
	$(foreach page,$(PAGES),$(call install_page,$(page)))
	$(foreach program,$(COMPLETED),$(foreach kind,bash zsh,$(call install_completion,$(program),$(kind))))

uninstall: ## remove what install copied
	rm -f $(foreach program,$(PROGRAMS),"$(DESTDIR)$(BINDIR)/$(program)")
	rm -f $(foreach program,$(PROGRAMS),"$(call bash_path,$(program))" "$(call zsh_path,$(program))")
	rm -f $(foreach page,$(PAGES),"$(call page_folder,$(page))/$(notdir $(page))")
	rm -f $(foreach example,$(notdir $(EXAMPLES)),"$(DESTDIR)$(DOCDIR)/examples/$(example)")
	rmdir "$(DESTDIR)$(DOCDIR)/examples" "$(DESTDIR)$(DOCDIR)" 2>/dev/null || true

DEB_WORK = $(abspath $(BUILD))/deb

.PHONY: deb dist static test-packages
deb: all ## build a Debian package in build/
	@rm -rf "$(DEB_WORK)"
	@$(MAKE) -s install DESTDIR="$(DEB_WORK)/debian/fg-tools" PREFIX=/usr \
	    ZSHDIR=/usr/share/zsh/vendor-completions
	@scripts/make-deb $(BUILD) $(VERSION)

dist: ## write a source tarball in build/
	@scripts/make-dist $(BUILD) $(VERSION)

# The same objects as the ordinary programs, linked again.
STAND_INS := $(BUILD)/obj/tools/static/stand_ins.o
LINK_STATIC = $(LINK) -static -s -Wl,--wrap=dlopen,--wrap=dlerror,--wrap=iconv_open,--wrap=getpwuid

static: $(addprefix $(BUILD)/static/,$(PROGRAMS)) ## build programs that need no library, in build/static

# libdw's archive also calls the libraries of the compressions that it reads.
$(BUILD)/static/fg-record: $(BUILD)/obj/tools/fg-record.o $(STAND_INS) $(CAPTURE_ARCHIVES)
	@scripts/check-libraries static $(CC) $(CPPFLAGS) $(CFLAGS)
	@mkdir -p $(@D)
	$(LINK_STATIC) -o $@ $^ $(CAPTURE_LIBRARIES) -llzma -lbz2 $(LDLIBS)

# yajl's build names its archive libyajl_s.a, and ncursesw's leaves out the terminfo library.
$(BUILD)/static/%: $(BUILD)/obj/tools/%.o $(STAND_INS) $(PROFILE_ARCHIVES)
	@mkdir -p $(@D)
	$(LINK_STATIC) -o $@ $^ $(PROFILE_LIBRARIES:-lyajl=-lyajl_s) -ltinfo $(LDLIBS)

test-packages: deb dist static ## run the pipeline from the .deb, the tarball and the static programs
	@FG_BUILD='$(abspath $(BUILD))' FG_VERSION=$(VERSION) bats tests/packages

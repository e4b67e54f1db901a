# Rules from recordings to an optimised program, redoing only what changed. See etm.mk(7).
#
#   ETM_RECORDINGS = $(wildcard traces/*.data)
#   ETM_WINDOWS = parts      directories that etm-profile --every has filled
#   ETM_SYMFS = root
#   include etm.mk
#
#   make etm/merged.ndjson   every recording decoded and summed
#   make etm/app.prof        the profile of the binary named app, for clang
#   make app.fdo             app compiled again with its profile

ETM_DIR ?= etm
ETM_RUN ?= local
ETM_ARRAY_TASKS ?= 1000
ETM_SOURCES ?= %.c
ETM_PROFDATA ?= llvm-profdata-19
ETM_BOLT ?= llvm-bolt-19
ETM_BOLT_FLAGS ?= -reorder-blocks=ext-tsp

# The format that NAME.fdo is compiled with: the best that the traced build allows.
ifneq ($(findstring clang,$(shell $(CC) --version 2>/dev/null)),)
ETM_FORMAT ?= $(if $(filter -fpseudo-probe-for-profiling,$(CFLAGS)),llvm-probe-cs,llvm)
ETM_USE_FLAGS ?= -mllvm -sample-profile-use-profi -mllvm -enable-ext-tsp-block-placement
else
ETM_FORMAT ?= gcc
# With a profile, the vectoriser of GCC 12 may divide by zero unless it keeps to the model of -O2.
ETM_USE_FLAGS ?= $(if $(filter 12 12.%,$(shell $(CC) -dumpversion)),-fvect-cost-model=very-cheap)
endif

etm_suffix_gcc := afdo
etm_suffix_llvm := prof
etm_suffix_llvm-cs := csprof
etm_suffix_llvm-probe := probeprof
etm_suffix_llvm-probe-cs := probecsprof
etm_compiler_formats := gcc llvm llvm-cs llvm-probe llvm-probe-cs
ifeq ($(etm_suffix_$(ETM_FORMAT)),)
$(error ETM_FORMAT is "$(ETM_FORMAT)": it must be one of $(etm_compiler_formats))
endif

ifeq ($(filter local srun array,$(ETM_RUN)),)
$(error ETM_RUN is "$(ETM_RUN)": it must be local, srun or array)
endif

# $(call etm_quote,NAME): one word for the shell, and never an option. Every name in a recipe goes
# through it. Plain names stay bare, so that the commands that make prints are easy to read.
etm_shell_characters := ' " ` $$ & | ; < > ( ) { } [ * ? ! \# \$()
etm_holds = $(strip $(foreach character,$1,$(findstring $(character),$2)))
etm_operand = $(if $(filter -%,$1),./)$1
etm_quote = $(if $(call etm_holds,$(etm_shell_characters),$1)$(word 2,$1),'$(subst ','\'',$(etm_operand))',$(etm_operand))
etm_quote_all = $(foreach name,$1,$(call etm_quote,$(name)))
etm_output = $(call etm_quote,$@)
etm_input = $(call etm_quote,$<)

# The words of a list, relative where they lie under this directory, whose name may have spaces.
etm_relative = $(subst $() $(CURDIR)/, ,$() $1)

# make would split these names, or read them as patterns or as parts of a rule.
etm_refuse = $(error etm.mk: make cannot hold the name "$1", $2: rename it, or link to it)
etm_check_name = \
	$(if $(call etm_holds,; | * ? [ \$(),$1)$(filter %$(etm_closing),$1), \
		$(call etm_refuse,$1,which has one of ; | * ? [ \ or ends in a parenthesis)) \
	$(if $(wildcard $1),,$(call etm_check_spaces,$1\ *))
etm_check_spaces = $(if $(wildcard $1),$(call etm_refuse,$(wildcard $1),which has a space))
etm_closing := )
etm_sources := $(strip $(call etm_relative,$(ETM_RECORDINGS)))
etm_names := $(strip $(etm_sources) $(call etm_relative,$(ETM_WINDOWS)))
etm_neighbours := $(join $(etm_names:=|),$(wordlist 2,$(words $(etm_names)),$(etm_names)))
$(strip $(foreach name,$(etm_names),$(call etm_check_name,$(name))) \
	$(foreach pair,$(etm_neighbours),$(call etm_check_spaces,$(subst |,\ ,$(pair)))))
ifneq ($(call etm_holds,$(etm_shell_characters) : %,$(ETM_DIR))$(word 2,$(ETM_DIR)),)
$(call etm_refuse,$(ETM_DIR),as ETM_DIR)
endif

etm_callers_goal := $(.DEFAULT_GOAL)
.DELETE_ON_ERROR:
$(ETM_DIR)/%: private SHELL := bash
$(ETM_DIR)/%: private .SHELLFLAGS := -eo pipefail -c

# $(call etm_needs,STAGE,FORMAT): the options that the format needs of that stage.
etm_needs = $(shell fdo-aggregate --needs --format $2 $(ETM_FORMAT_FLAGS) | sed -n 's/^$1 //p')

# Calling contexts make the parts larger and slower, so they are decoded only if they may be wanted.
etm_context_flags := $(if $(filter %-cs %csprof,$(ETM_FORMAT) $(MAKECMDGOALS)),$(call etm_needs,etm-decode,llvm-cs))

etm_symfs := $(addprefix --symfs ,$(call etm_quote_all,$(call etm_relative,$(ETM_SYMFS))))
etm_symfs += $(addprefix --vmlinux ,$(call etm_quote_all,$(call etm_relative,$(ETM_VMLINUX))))
etm_decode := $(strip etm-profile --format ndjson --allow-empty $(etm_symfs) $(etm_context_flags) $(ETM_FLAGS))
etm_srun := $(if $(filter-out local,$(ETM_RUN)),srun --ntasks=1 --input=none $(ETM_SLURM_FLAGS))

# A part lies at its recording's path, since a fleet's recordings are all called perf.data.
# One outside this directory goes by its absolute path, unless that has a space.
etm_tidy = $(if $(word 2,$(call etm_relative,$(abspath $1))),$1,$(call etm_relative,$(abspath $1)))
etm_given := $(sort $(foreach name,$(etm_sources),$(call etm_tidy,$(name))))

# Windows are partial profiles already. Their directory may also stand among the recordings.
etm_windows_in = $(foreach folder,$1,$(wildcard $(folder)/*.ndjson))
etm_window_folders := $(sort $(foreach name,$(call etm_relative,$(ETM_WINDOWS)),$(call etm_tidy,$(name))) \
	$(foreach name,$(etm_given),$(if $(wildcard $(name)/data $(name)/snapshot.ini),, \
		$(if $(call etm_windows_in,$(name)),$(name)))))
$(foreach folder,$(etm_window_folders),$(if $(wildcard $(folder)/.),, \
	$(error etm.mk: ETM_WINDOWS names "$(folder)", which is not a directory)))
etm_windows := $(sort $(call etm_windows_in,$(etm_window_folders)))
etm_recordings := $(filter-out $(subst %,\%,$(etm_window_folders)),$(etm_given))
etm_part = $(ETM_DIR)/parts/$(subst ../,_up/,$(patsubst /%,_root/%,$1)).ndjson
etm_in_rule = $(subst :,\:,$1)
etm_parts := $(foreach recording,$(etm_recordings),$(call etm_part,$(recording))) $(etm_windows)

# $(call etm_remember,FILE,VARIABLE): FILE lists VARIABLE's words, and is newer when they change.
# It goes through no command line, which thousands of names would not fit.
define etm_newline


endef
define etm_remember
$(ETM_DIR)/$1: $(if $(subst [$(strip $(file <$(ETM_DIR)/$1))],,[$(strip $($2))]),etm-changed)
	$$(shell mkdir -p $$(@D))$$(file >$$@,$$(subst $$() ,$$(etm_newline),$$(strip $$($2))))
endef
.PHONY: etm-changed
etm_pairs := $(foreach recording,$(etm_recordings),$(call etm_part,$(recording)) $(call etm_operand,$(recording)))
etm_format_flags := $(strip $(ETM_BINARY) $(etm_symfs) $(ETM_FORMAT_FLAGS))
$(eval $(call etm_remember,decode.flags,etm_decode))
$(eval $(call etm_remember,format.flags,etm_format_flags))
$(eval $(call etm_remember,parts.list,etm_parts))
$(eval $(call etm_remember,pairs.list,etm_pairs))

# The old part goes first, so that a failed job leaves none. For an array that is all:
# the merge then submits the missing parts together.
define etm_make_part
@mkdir -p $(call etm_quote,$(@D)) && rm -f $(etm_output)
$(if $(filter array,$(ETM_RUN)),,$(etm_srun) $(etm_decode) -o $(etm_output) $(etm_input))
endef
$(ETM_DIR)/parts/_root/%.ndjson: /% $(ETM_DIR)/decode.flags $(ETM_DEPENDS)
	$(etm_make_part)
$(ETM_DIR)/parts/%.ndjson: % $(ETM_DIR)/decode.flags $(ETM_DEPENDS)
	$(etm_make_part)
define etm_part_rule
$$(call etm_in_rule,$$(call etm_part,$$(name))): $$(call etm_in_rule,$$(name)) \
		$$(ETM_DIR)/decode.flags $$(ETM_DEPENDS)
	$$(etm_make_part)
endef
$(foreach name,$(etm_recordings),$(if $(findstring ../,$(name)),$(eval $(etm_part_rule))))

# Task K of N takes every Nth line of the queue, so any number of parts fits Slurm's array limit.
define etm_array_job
#!/bin/bash
split -n "r/$$SLURM_ARRAY_TASK_ID/$$SLURM_ARRAY_TASK_COUNT" $(ETM_DIR)/queue |
	tr ' ' '\n' | xargs -r -d '\n' -n2 $(etm_decode) -o
endef
define etm_run_array
$(shell mkdir -p $(ETM_DIR)/logs)$(file >$(ETM_DIR)/job,$(etm_array_job))
@while read -r part && read -r recording; do \
	[[ -e $$part ]] || echo "$$part $$recording"; \
done <$(ETM_DIR)/pairs.list >$(ETM_DIR)/queue
@tasks=$$(head -n $(ETM_ARRAY_TASKS) $(ETM_DIR)/queue | wc -l); ((tasks)) || exit 0; \
sbatch --wait --job-name=etm --array=1-$$tasks --output=$(ETM_DIR)/logs/%A_%a.log \
	$(ETM_SLURM_FLAGS) $(ETM_DIR)/job || true
@status=0; while read -r part recording; do \
	[[ -e $$part ]] || { echo "etm.mk: $$recording failed; see $(ETM_DIR)/logs" >&2; status=1; }; \
done <$(ETM_DIR)/queue; exit $$status
endef

$(ETM_DIR)/merged.ndjson: $(call etm_in_rule,$(etm_parts)) $(ETM_DIR)/parts.list | $(ETM_DIR)/pairs.list
	$(if $(strip $(etm_parts)),,$(error ETM_RECORDINGS names no recording, and ETM_WINDOWS no window; set one before including etm.mk))
	$(if $(filter array,$(ETM_RUN)),$(etm_run_array))
	$(etm_srun) fdo-aggregate --format ndjson -o $@ @$(ETM_DIR)/parts.list

# $(call etm_format,SUFFIX,FORMAT): the stem is the binary's base name.
etm_binary = $(or $(ETM_BINARY),(^|/)$(subst +,[+],$(subst .,[.],$*))$$)
define etm_format
.PRECIOUS: $(ETM_DIR)/%.$1
$(ETM_DIR)/%.$1: $(ETM_DIR)/merged.ndjson $(ETM_DIR)/format.flags
	va-resolve $$(call etm_needs,va-resolve,$2) $$(etm_symfs) <$$< | \
		fdo-aggregate --format $2 --binary '$$(subst ','\'',$$(etm_binary))' $$(ETM_FORMAT_FLAGS) \
		-o $$(etm_output)
endef
$(foreach format,$(etm_compiler_formats),$(eval $(call etm_format,$(etm_suffix_$(format)),$(format))))
$(eval $(call etm_format,clusters,propeller))
$(eval $(call etm_format,symorder,propeller-order))
$(eval $(call etm_format,info,lcov))
$(eval $(call etm_format,autofdo,autofdo))
$(eval $(call etm_format,profgen,profgen))
$(eval $(call etm_format,preagg,bolt))
$(eval $(call etm_format,order,symbol-order))
$(eval $(call etm_format,callgraph,call-graph))

# For CLANG_AUTOFDO_PROFILE: the kernel and its modules in one file. Text cannot say that
# discriminators are flow-sensitive, as they are under CONFIG_AUTOFDO_CLANG.
etm_kernel := $(ETM_DIR)/kernel
$(etm_kernel).profdata: $(ETM_DIR)/merged.ndjson $(ETM_DIR)/format.flags
	@rm -rf $(etm_kernel)
	va-resolve $(call etm_needs,va-resolve,llvm) $(etm_symfs) <$< >$(etm_kernel).ndjson
	fdo-aggregate --format llvm --binary '^vmlinux$$|[.]ko([.][a-z]+)?$$' $(ETM_FORMAT_FLAGS) \
		--output-dir $(etm_kernel) $(etm_kernel).ndjson
	$(ETM_PROFDATA) merge --sample --extbinary -o $@ $(etm_kernel)/*.prof \
		$$(! grep -q '"flow_sensitive":true' $(etm_kernel).ndjson || echo --profile-isfs)
	@rm $(etm_kernel).ndjson

ifeq ($(ETM_FORMAT),gcc)
etm_use := -g -fauto-profile
else ifneq ($(filter llvm-probe%,$(ETM_FORMAT)),)
etm_use := -g -fpseudo-probe-for-profiling -fprofile-sample-use
else
etm_use := -g -fdebug-info-for-profiling -fprofile-sample-use
endif

# $(call etm_compile,FLAGS): the prerequisites that are neither profiles nor headers are the sources.
etm_compile = $(CC) $(CPPFLAGS) $(CFLAGS) $1 $(LDFLAGS) -o $(etm_output) \
	$(call etm_quote_all,$(filter-out $< %.symorder %.h,$^)) $(LDLIBS)

%.fdo: $(ETM_DIR)/%.$(etm_suffix_$(ETM_FORMAT)) $(ETM_SOURCES)
	$(call etm_compile,$(etm_use)=$(etm_input) $(ETM_USE_FLAGS))

etm_comma := ,
etm_clusters = $(if $(filter -flto%,$(CFLAGS)),-Wl$(etm_comma)--lto-basic-block-sections,-fbasic-block-sections=list)
%.propeller: $(ETM_DIR)/%.clusters $(ETM_DIR)/%.symorder $(ETM_SOURCES)
	$(call etm_compile,-ffunction-sections $(etm_clusters)=$(etm_input) -fuse-ld=lld \
		-Xlinker --symbol-ordering-file=$(call etm_quote,$(word 2,$^)))

# BOLT takes the profile of another build without complaint, and NAME.fdo changes with its profile.
etm_check_recorded = id=$$(readelf -n $(etm_input) | sed -n 's/.*Build ID: //p'); \
	! grep -q '"build_id"' $(ETM_DIR)/merged.ndjson || grep -q "\"build_id\":\"$$id" $(ETM_DIR)/merged.ndjson || \
	{ echo "etm.mk: no recording is of this build of" $(etm_input)": record it again" >&2; exit 1; }
%.bolt: % $(ETM_DIR)/%.preagg
	@$(etm_check_recorded)
	$(ETM_BOLT) $(etm_input) -o $(etm_output) -pa -p $(call etm_quote,$(word 2,$^)) $(ETM_BOLT_FLAGS)

.DEFAULT_GOAL := $(etm_callers_goal)

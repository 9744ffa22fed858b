# RubyGems, with a gem in GEM_HOME and one from `gem install --user-install`.

# build_gem NAME: in the project, with a program of that name.
build_gem() {
    user_file "$PROJECT/gems/bin/$1" "puts '$1 works'"
    user_file "$PROJECT/gems/$1.gemspec" "Gem::Specification.new('$1', '1.0') { |gem|" \
        "gem.summary = gem.author = 'lab'; gem.executables = ['$1'] }"
    outside "cd gems && gem build $1.gemspec"
}

ruby_home() {
    require gem
    export GEM_HOME=$USER_HOME/gems
    PATH=$GEM_HOME/bin:$PATH
    dotfile .gemrc 'gem: --no-document' ':sources:' "- https://tester:$(secret gemrc)@gems.example.org/"
    dotfile .bundle/config --- 'BUNDLE_JOBS: "3"' "BUNDLE_GEMS__EXAMPLE__ORG: \"tester:$(secret bundler)\""
    home_file .local/share/gem/credentials ":rubygems_api_key: $(secret gem)"
}

ruby_install() {
    build_gem old-gem
    build_gem new-gem
    build_gem user-gem
    outside 'gem install --local gems/old-gem-1.0.gem && gem install --local --user-install gems/user-gem-1.0.gem'
}

# Gradle, with an init script that names the repository, and a dependency that only the user's cache still has.

gradle_home() {
    require java
    use_tool gradle
    export GRADLE_OPTS=-XX:TieredStopAtLevel=1
    dotfile .gradle/gradle.properties org.gradle.daemon=false org.gradle.welcome=never greeting=hello companyUser=tester \
        'org.gradle.jvmargs=-XX:TieredStopAtLevel=1 -XX:+UseSerialGC' \
        "companyPassword=$(secret gradle)" "systemProp.https.proxyPassword=$(secret gradleproxy)" \
        "signing.password=$(secret gradlesigning)" "gpr.key=$(secret gradlekey)"
    dotfile .gradle/init.d/company.gradle <<EOF
allprojects {
    repositories {
        maven {
            url = '$REGISTRY/maven'
            allowInsecureProtocol = true
            credentials {
                username = 'tester'
                password = '$(secret gradleinit)'
            }
        }
    }
}
EOF
    home_file .gradle/daemon/9.3.1/daemon-1.out.log "Configuring env variables: {DEPLOY_TOKEN=$(secret gradlelog)}"
}

gradle_install() {
    source "$HOME_PARTS/maven.bash"
    publish_maven oldlib
    publish_maven newlib
    user_file "$PROJECT/settings.gradle" ''
    user_file "$PROJECT/build.gradle" <<'EOF'
configurations { libraries }
libs.split(',').each { dependencies.add('libraries', "org.example:$it:1.0") }
tasks.register('show') { doLast { println "$greeting ${configurations.libraries.files*.name}" } }
EOF
    as_user cp "$PROJECT"/*.gradle "$OTHER_PROJECT"
    outside 'gradle show -Plibs=oldlib'
    rm -r "$REGISTRY_FILES/maven/org/example/oldlib"
}

# Maven, with a mirror, a server's password, and a parent POM that only the user's own repository has.
# Plugins cannot be mirrored here, so the builds stop at "validate", which resolves parents and build extensions.

# pom NAME [XML]
pom() {
    echo "<project><modelVersion>4.0.0</modelVersion>${2-}<groupId>org.example</groupId><artifactId>$1</artifactId>
        <version>1.0</version></project>"
}

# publish_maven NAME [XML]: a POM and a jar.
publish_maven() {
    local file base=maven/org/example/$1/1.0/$1-1.0
    pom "$@" | registry_file "$base.pom"
    python3 -m zipfile -c "$REGISTRY_FILES/$base.jar" "$REGISTRY_FILES/$base.pom"
    for file in "$REGISTRY_FILES/$base".{pom,jar}; do sha1sum <"$file" | cut -c-40 >"$file.sha1"; done
}

# maven_project DIRECTORY PARENT
maven_project() {
    pom project "<parent><groupId>org.example</groupId><artifactId>$2</artifactId><version>1.0</version><relativePath/></parent>" |
        user_file "$1/pom.xml"
}

maven_home() {
    require java
    use_tool maven
    dotfile .mavenrc 'MAVEN_OPTS="$MAVEN_OPTS -XX:TieredStopAtLevel=1"' "export NEXUS_PASSWORD=$(secret mavenrc)"
    dotfile .m2/settings.xml <<EOF
<settings>
  <interactiveMode>false</interactiveMode>
  <mirrors><mirror><id>company</id><mirrorOf>*</mirrorOf><url>$REGISTRY/maven</url></mirror></mirrors>
  <servers>
    <server><id>company</id><username>tester</username><password>$(secret maven)</password></server>
    <server>
      <id>signing</id>
      <passphrase>
        $(secret mavenphrase)
      </passphrase>
      <configuration><httpHeaders><property>
        <name>Private-Token</name>
        <value>$(secret mavenheader)</value>
      </property></httpHeaders></configuration>
    </server>
  </servers>
  <profiles><profile><id>sonar</id><properties><sonar.token>$(secret mavensonar)</sonar.token></properties></profile></profiles>
</settings>
EOF
    home_file .m2/settings-security.xml "<settingsSecurity><master>{$(secret mavenmaster)}</master></settingsSecurity>"
    pom old-parent '<packaging>pom</packaging>' | home_file .m2/repository/org/example/old-parent/1.0/old-parent-1.0.pom
}

maven_install() {
    publish_maven new-parent '<packaging>pom</packaging>'
    maven_project "$PROJECT/old" old-parent
    maven_project "$PROJECT" new-parent
    maven_project "$OTHER_PROJECT" new-parent
}

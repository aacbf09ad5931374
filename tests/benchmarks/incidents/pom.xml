<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <groupId>siameseduo</groupId>
  <artifactId>benchmark-forest</artifactId>
  <version>1</version>
  <dependencies>
    <dependency>
      <groupId>software.amazon.randomcutforest</groupId>
      <artifactId>randomcutforest-core</artifactId>
      <version>4.4.0</version>
    </dependency>
  </dependencies>
</project>

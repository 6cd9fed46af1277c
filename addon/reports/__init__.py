"""Results as JSON, HTML, JUnit XML, CSV and text. Nothing here needs Blender."""

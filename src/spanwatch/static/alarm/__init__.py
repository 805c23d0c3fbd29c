"""The alarm: from screened readings to changes, trends and excursions."""

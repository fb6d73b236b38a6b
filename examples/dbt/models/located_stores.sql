SELECT name, lat, lon FROM stores WHERE lat IS NOT NULL AND lon IS NOT NULL
